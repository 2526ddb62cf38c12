# Copy this to .github/workflows/. Name HydraNet's repository and release in `uses`, your build in `workflows`, and your model.
name: hydra-fix

on:
  workflow_run:
    workflows: [test]
    types: [completed]
  issues:
    types: [labeled]
  pull_request_review:
    types: [submitted]

permissions:
  actions: read
  contents: write
  issues: write
  pull-requests: write

jobs:
  fix:
    # This only saves a runner, and a place in the queue. The action checks it again, and much else.
    if: >-
      github.event.workflow_run.conclusion == 'failure' || github.event.label.name == 'hydra' ||
      startsWith(github.event.pull_request.head.ref, 'hydra/fix-')
    concurrency: hydra-${{ github.event.issue.number || github.event.pull_request.number || format('{0}-{1}', github.event.workflow_run.head_repository.id, github.event.workflow_run.head_branch) }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: OWNER/REPO@v0.1.0
        with:
          job: fix
          model: anthropic/NAME
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          HYDRA_MAX_COST: 3

# Copy this to .github/workflows/, set the variable HYDRA_URL to a build of hydra that you host, and HYDRA_SHA256
# to its checksum. Then make the job "gate" a required check.
# A pull request can edit its own copy of this file. So protect .github/ with CODEOWNERS and a required review, or run
# this from another repository as a ruleset's required workflow.
name: evidence

on: pull_request

permissions:
  contents: read

env:
  HEAD: ${{ github.event.pull_request.head.sha }}
  TESTS: python3 -m pytest
  INSTALL: |
    curl --fail --silent --show-error --location --output "$RUNNER_TEMP/hydra" '${{ vars.HYDRA_URL }}'
    echo "${{ vars.HYDRA_SHA256 }}  $RUNNER_TEMP/hydra" | sha256sum --check
    sudo install "$RUNNER_TEMP/hydra" /usr/local/bin/hydra

jobs:
  make:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ env.HEAD }}
          persist-credentials: false
      - run: bash -ec "$INSTALL"
      - run: hydra evidence make --head "$HEAD" --out "$RUNNER_TEMP/evidence/evidence.json" -- "$TESTS"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: evidence
          path: ${{ runner.temp }}/evidence

  gate:
    needs: make
    # GitHub counts a skipped check as passed, so the gate runs whatever became of "make".
    if: always()
    runs-on: ubuntu-latest
    steps:
      - run: bash -ec "$INSTALL"
      - uses: actions/download-artifact@v4
        with:
          name: evidence
      - run: hydra evidence verify evidence.json --head "$HEAD" --require "$TESTS"

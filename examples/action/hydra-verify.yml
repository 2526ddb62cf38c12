# Copy this to .github/workflows/, and name HydraNet's repository and release in `uses`.
name: hydra-verify

on: pull_request

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: OWNER/REPO@v0.1.0
        with:
          job: verify

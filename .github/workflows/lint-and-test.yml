name: lint-and-test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: lint-and-test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: lint
      - run: make lint

  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: audit
      - run: scripts/audit

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: test
      - run: make setup
      - name: The canonical Reaper test
        env:
          TEST: TestCanonicalReaperFindsTheBugTwoFilesUpstream
        # go test passes when -run matches nothing, so the test's own line is required.
        run: |
          make test PACKAGES=./e2e TESTFLAGS="-timeout 20m -vet=off -v -run $TEST" | tee "$RUNNER_TEMP/reaper.log"
          grep -q "^--- PASS: $TEST " "$RUNNER_TEMP/reaper.log"
      - name: Every package but e2e
        run: make test PACKAGES="$(go list ./... | grep -vx hydranet/e2e | xargs)"

  docker-e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: e2e
      - name: Make room for the images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - id: images
        uses: actions/cache@v5
        with:
          path: |
            .tools/images.tar
            .tools/image.stamp
          key: images-${{ runner.arch }}-${{ hashFiles('deploy/images/**', 'scripts/test-images') }}
      - if: steps.images.outputs.cache-hit == 'true'
        run: docker load --input .tools/images.tar && rm .tools/images.tar
      - run: make setup
      - if: steps.images.outputs.cache-hit != 'true'
        run: docker save --output .tools/images.tar hydranet-test/base hydranet-test/python
      - run: make test PACKAGES=./e2e TESTFLAGS='-timeout 45m -vet=off'
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: browser-tests
          path: web/test-results
          if-no-files-found: ignore

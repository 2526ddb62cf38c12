name: Set up
description: Gives one of GitHub's Ubuntu runners what scripts/setup expects to find.
inputs:
  cache:
    description: The name of this job's own Go cache. Jobs compile different things, and only the first to save a key counts.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache: false
    - uses: actions/cache@v5
      with:
        path: |
          ~/.cache/go-build
          ~/go/pkg/mod
        key: go-${{ inputs.cache }}-${{ runner.arch }}-${{ hashFiles('go.mod', 'go.sum', 'scripts/setup') }}
        restore-keys: go-${{ inputs.cache }}-${{ runner.arch }}-
    - uses: actions/setup-node@v6
      with:
        node-version: 20
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - name: Allow the user namespaces that bubblewrap needs
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - name: Use the runner's Chrome, since Ubuntu's chromium is a snap
      shell: bash
      run: |
        chrome=$(command -v google-chrome)
        echo "CHROMIUM=$chrome" >>"$GITHUB_ENV"

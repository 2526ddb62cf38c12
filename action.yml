name: HydraNet
description: Verify a pull request, or fix a red build or a labelled issue and prove the fix with tests.
branding: { icon: check-circle, color: green }

inputs:
  job:
    description: verify or fix.
    required: true
  model:
    description: For fix, as for --model. Its key goes in the step's env.
  test:
    description: The command that shows the bug. A red build's is worked out from its failing tests.
  junit:
    description: Patterns for the failed build's JUnit reports, one on each line.
  log:
    description: Patterns for files with its tests' output. On workflow_run, the default is the failed jobs' logs.
  label:
    description: The label that asks for the fix of an issue.
    default: hydra
  directory:
    description: A package's folder, from the repository's root.
  allow-unverified:
    description: With true, a change that breaks nothing passes, although it is not proved.
    default: "false"
  version:
    description: The release of hydra. The default is the action's own tag, or else the latest.
  token:
    description: The token for git and the API.
    default: ${{ github.token }}

outputs:
  verdict:
    description: verified, unverified or failed. It is empty if there was nothing to do.
    value: ${{ steps.hydra.outputs.verdict }}
  pull-request:
    description: The address of the fix's pull request.
    value: ${{ steps.hydra.outputs.pull-request }}
  patch:
    description: The path of the patch.
    value: ${{ steps.hydra.outputs.patch }}
  evidence:
    description: The path of the evidence for a merge gate.
    value: ${{ steps.hydra.outputs.evidence }}

# No input is written into a script: each reaches it as a variable.
runs:
  using: composite
  steps:
    - name: Install hydra
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        REF: ${{ github.action_ref }}
        REPOSITORY: ${{ github.action_repository }}
      run: |
        case $REF in v[0-9]*.*.*) ;; *) REF=latest ;; esac
        sh "$GITHUB_ACTION_PATH/scripts/install.sh" --version "${VERSION:-$REF}" --to "$RUNNER_TEMP/hydra-bin" \
          --from "${HYDRA_RELEASES:-$GITHUB_SERVER_URL/${REPOSITORY:-$GITHUB_REPOSITORY}/releases}"
    - name: Run hydra
      id: hydra
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        JOB: ${{ inputs.job }}
        MODEL: ${{ inputs.model }}
        TEST: ${{ inputs.test }}
        JUNIT: ${{ inputs.junit }}
        LOG: ${{ inputs.log }}
        LABEL: ${{ inputs.label }}
        DIRECTORY: ${{ inputs.directory }}
        ALLOW: ${{ inputs.allow-unverified }}
      run: |
        exec "$RUNNER_TEMP/hydra-bin/hydra" action ${MODEL:+"--model=$MODEL"} ${TEST:+"--test=$TEST"} --junit="$JUNIT" --log="$LOG" \
          --label="$LABEL" --directory="$DIRECTORY" --allow-unverified="$ALLOW" -- "$JOB"

# Runs the 50 tasks of benchmarks/suite-50.txt. CONTRIBUTING.md lists the variables and the secret.
name: benchmark-nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: benchmark-nightly

defaults:
  run:
    shell: bash

jobs:
  skipped:
    if: vars.BENCHMARK_MODEL == ''
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: |
          echo "::notice title=No benchmark was run::Set the repository variable BENCHMARK_MODEL and the secret BENCHMARK_API_KEY; see CONTRIBUTING.md."

  suite:
    if: vars.BENCHMARK_MODEL != ''
    runs-on: ${{ vars.BENCHMARK_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Make room for the tasks' images
        if: runner.environment == 'github-hosted'
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/share/swift /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
          df -h /var/lib/docker
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make build

      # Reports are compared only if their task files have the same path.
      - name: Get SWE-bench Lite
        run: |
          python -m pip install --quiet 'datasets>=4,<5'
          python - "$RUNNER_TEMP/swebench-lite.jsonl" <<'END'
          import sys, datasets
          datasets.load_dataset("princeton-nlp/SWE-bench_Lite", split="test").to_json(sys.argv[1])
          END

      - name: Make a HYDRA_HOME
        env:
          CONFIG: ${{ vars.BENCHMARK_CONFIG || '{}' }}
        run: |
          mkdir "$RUNNER_TEMP/hydra"
          printf '%s\n' "$CONFIG" >"$RUNNER_TEMP/hydra/hydra.config.json"
          echo "HYDRA_HOME=$RUNNER_TEMP/hydra" >>"$GITHUB_ENV"
      # Only the last report is kept. The rest of a home holds its keys, and pull requests can read this cache.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/last-report
          key: report-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: report-
      - name: Put the last report into it
        run: |
          if [ -d "$RUNNER_TEMP/last-report" ]; then mv "$RUNNER_TEMP/last-report" "$HYDRA_HOME/batches"; fi

      - name: Run the 50 tasks
        env:
          MODEL: ${{ vars.BENCHMARK_MODEL }}
          KEY: ${{ secrets.BENCHMARK_API_KEY }}
          URL: ${{ vars.BENCHMARK_BASE_URL }}
          TOKENS: ${{ vars.BENCHMARK_TOTAL_TOKENS || '10000000' }}
          COST: ${{ vars.BENCHMARK_TOTAL_COST }}
        run: |
          case $MODEL in
          anthropic/*) key=ANTHROPIC_API_KEY url=ANTHROPIC_BASE_URL ;;
          openai/*) key=OPENAI_API_KEY url=OPENAI_BASE_URL ;;
          gemini/*) key=GEMINI_API_KEY url=GOOGLE_GEMINI_BASE_URL ;;
          azure/*) key=AZURE_OPENAI_API_KEY url=AZURE_OPENAI_ENDPOINT ;;
          *) key='' url=OLLAMA_HOST ;;
          esac
          if [ -n "$KEY" ] && [ -n "$key" ]; then export "$key=$KEY"; fi
          if [ -n "$URL" ]; then export "$url=$URL"; fi

          # The batch is stopped before the runner's six hours are up, and a stopped one is ended, so that it has a report.
          # Each task gets an equal part of the tokens, or the first few could use them all.
          status=0
          timeout --foreground --signal INT --kill-after 5m 310m \
            bin/hydra batch "$RUNNER_TEMP/swebench-lite.jsonl" --only benchmarks/suite-50.txt --images \
            --model "$MODEL" --total-tokens "$TOKENS" --max-tokens "$((TOKENS / 50))" \
            ${COST:+--total-cost "$COST"} --out results || status=$?
          case $status in 75 | 124 | 137) bin/hydra batch abort last ;; esac
          exit "$status"

      # A batch exits with 0 whatever became of its tasks.
      - name: Require that a task was judged
        run: |
          jq -r '.counts | (.environment // 0) + (.invalid // 0) + (.not_run // 0) | select(. > 0)
            | "::warning::\(.) of the tasks were not judged; the report says why"' results/report.json
          jq -e '.counts | (.resolved // 0) + (.unresolved // 0) > 0' results/report.json
      - name: Keep the report for the next night
        run: |
          batch=$(jq -r .batch results/report.json)
          mkdir -p "$RUNNER_TEMP/last-report/$batch"
          cp "$HYDRA_HOME/batches/$batch"/{batch,report}.json "$RUNNER_TEMP/last-report/$batch"
      - uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/last-report
          key: report-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Summarise
        if: ${{ !cancelled() && hashFiles('results/report.json') != '' }}
        run: |
          { echo '````'; bin/hydra batch show last; echo '````'; } >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() && hashFiles('results/report.json') != '' }}
        uses: actions/upload-artifact@v6
        with:
          name: suite-50-${{ github.run_attempt }}
          path: results

version: "2"
run:
  timeout: 80m # in CI it runs beside the tests, at the lowest priority
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert]
  settings:
    misspell:
      mode: restricted
    # Imports point down, as docs/architecture.md draws them. Each floor lists those above it.
    depguard:
      rules:
        ground:
          files: ["**/internal/{contract,config,fault,text,disk,cache,secret,pki,release}/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/lang }, { pkg: hydranet/internal/code }, { pkg: hydranet/internal/sandbox },
            { pkg: hydranet/internal/proof }, { pkg: hydranet/internal/propose }, { pkg: hydranet/internal/search },
            { pkg: hydranet/internal/forge }, { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs },
            { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui }, { pkg: hydranet/activities },
            { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        lang:
          files: ["**/internal/lang/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/code }, { pkg: hydranet/internal/sandbox }, { pkg: hydranet/internal/proof },
            { pkg: hydranet/internal/propose }, { pkg: hydranet/internal/search }, { pkg: hydranet/internal/forge },
            { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs }, { pkg: hydranet/internal/batch },
            { pkg: hydranet/internal/ui }, { pkg: hydranet/activities }, { pkg: hydranet/workflows },
            { pkg: hydranet/workers },
          ]
        code:
          files: ["**/internal/code/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/sandbox }, { pkg: hydranet/internal/proof }, { pkg: hydranet/internal/propose },
            { pkg: hydranet/internal/search }, { pkg: hydranet/internal/forge }, { pkg: hydranet/internal/cluster },
            { pkg: hydranet/internal/runs }, { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui },
            { pkg: hydranet/activities }, { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        sandbox:
          files: ["**/internal/sandbox/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/proof }, { pkg: hydranet/internal/propose }, { pkg: hydranet/internal/search },
            { pkg: hydranet/internal/forge }, { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs },
            { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui }, { pkg: hydranet/activities },
            { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        proof:
          files: ["**/internal/proof/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/propose }, { pkg: hydranet/internal/search }, { pkg: hydranet/internal/forge },
            { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs }, { pkg: hydranet/internal/batch },
            { pkg: hydranet/internal/ui }, { pkg: hydranet/activities }, { pkg: hydranet/workflows },
            { pkg: hydranet/workers },
          ]
        propose:
          files: ["**/internal/propose/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/search }, { pkg: hydranet/internal/forge }, { pkg: hydranet/internal/cluster },
            { pkg: hydranet/internal/runs }, { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui },
            { pkg: hydranet/activities }, { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        search:
          files: ["**/internal/search/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/forge }, { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs },
            { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui }, { pkg: hydranet/activities },
            { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        forge:
          files: ["**/internal/forge/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs }, { pkg: hydranet/internal/batch },
            { pkg: hydranet/internal/ui }, { pkg: hydranet/activities }, { pkg: hydranet/workflows },
            { pkg: hydranet/workers },
          ]
        storage:
          files: ["**/internal/runs/*/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/cluster }, { pkg: hydranet/internal/runs$ }, { pkg: hydranet/internal/batch },
            { pkg: hydranet/internal/ui }, { pkg: hydranet/activities }, { pkg: hydranet/workflows },
            { pkg: hydranet/workers },
          ]
        cluster:
          files: ["**/internal/cluster/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/runs$ }, { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui },
            { pkg: hydranet/activities }, { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        runs:
          files: ["**/internal/runs/*.go", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/batch }, { pkg: hydranet/internal/ui }, { pkg: hydranet/activities },
            { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        batch:
          files: ["**/internal/batch/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/internal/ui }, { pkg: hydranet/activities }, { pkg: hydranet/workflows },
            { pkg: hydranet/workers },
          ]
        ui:
          files: ["**/internal/ui/**", "!$test", "!**/*test/**"]
          deny: [
            { pkg: hydranet/activities }, { pkg: hydranet/workflows }, { pkg: hydranet/workers },
          ]
        activities:
          files: ["**/activities/**"]
          deny: [{ pkg: hydranet/workflows }, { pkg: hydranet/workers }]
        # A workflow has no effects of its own, so it knows only the payloads and the policy.
        workflows:
          files: ["**/workflows/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: hydranet/ }]
          allow: [hydranet/internal/contract, hydranet/internal/fault, hydranet/internal/search/policy, hydranet/workflows]
        temporal:
          files: ["**/internal/**", "!**/internal/runs/**", "!**/internal/cluster/**"]
          deny:
            - { pkg: go.temporal.io, desc: within internal only runs and cluster know Temporal }
        server:
          files: ["$all", "!**/internal/runs/engine/server/**"]
          deny:
            - { pkg: go.temporal.io/server, desc: the server is slow to link; only internal/runs/engine/server imports it }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]

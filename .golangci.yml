version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert]
  settings:
    misspell:
      mode: restricted
    # Imports point one way: cmd, workers, workflows, activities, internal.
    depguard:
      rules:
        internal:
          files: ["**/internal/**"]
          deny:
            - { pkg: hydranet/activities, desc: internal packages sit below activities }
            - { pkg: hydranet/workflows, desc: internal packages sit below workflows }
            - { pkg: hydranet/workers, desc: internal packages sit below workers }
        activities:
          files: ["**/activities/**"]
          deny:
            - { pkg: hydranet/workflows, desc: activities sit below workflows }
            - { pkg: hydranet/workers, desc: activities sit below workers }
        workflows:
          files: ["**/workflows/**"]
          deny:
            - { pkg: hydranet/workers, desc: workflows sit below workers }
        temporal:
          files: ["**/internal/**", "!**/internal/engine/**", "!**/internal/runs/**", "!**/internal/mesh/**"]
          deny:
            - { pkg: go.temporal.io, desc: within internal only engine, runs and mesh know Temporal }
        server:
          files: ["$all", "!**/internal/engine/server/**"]
          deny:
            - { pkg: go.temporal.io/server, desc: the server is slow to link; only internal/engine/server imports it }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]

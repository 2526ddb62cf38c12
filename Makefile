export PATH := $(CURDIR)/.tools/bin:$(PATH)

# The end-to-end tests take longest, and the other packages run beside them, one at a time.
# Within a package, four tests run at once, since most of them wait for something. Vetting is left to `make lint`.
TESTFLAGS ?= -timeout 70m -p 2 -parallel 4 -vet=off
PACKAGES ?= ./...

.PHONY: help build web site demo setup check test agents bench lint clean

help: ## List the targets
	@awk -F':.*## ' '/^[a-z]+:.*## / { printf "  make %-6s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/hydra
	@test -x bin/hydra || echo "The first build compiles the Temporal server and takes about six minutes on two cores."
	go build -o bin/hydra ./cmd/hydra

web: ## Rebuild the dashboard, and the description and types of the API
	@scripts/setup web
	scripts/web build

site: ## Build the documentation site into deploy/site/build
	@scripts/setup site
	scripts/site build

demo: ## Install what is missing, then fix a bundled example
	@scripts/setup demo
	@$(MAKE) --no-print-directory build
	bin/hydra demo

setup: ## Install and start everything that the tests need
	@scripts/setup test

QUICK = ./workflows/... ./activities ./internal/search/... ./internal/propose/... ./internal/config ./internal/fault ./internal/secret \
	./internal/proof ./internal/proof/verdict ./internal/proof/signs ./internal/proof/needed ./internal/proof/tidy ./internal/proof/evidence \
	./internal/sandbox/guard ./internal/sandbox/egress ./internal/runs ./internal/runs/history ./internal/runs/store ./internal/batch ./internal/ui/...

check: ## Run the tests that need no Docker and no engine, with the race detector
	@scripts/setup check
	go test -race -vet=off $(QUICK)

test: setup ## Run the whole test suite
	scripts/with-docker go test $(TESTFLAGS) $(PACKAGES)

agents: setup ## Test every outside agent, with each protocol that it speaks
	scripts/with-docker go test -timeout 60m -parallel 2 -vet=off -run RealAgent ./e2e -all-agents

bench: setup ## Measure a step, a checkpoint, a diff and a sandbox's start against Docker and git
	scripts/with-docker go test -timeout 30m -run '^$$' -bench '^BenchmarkSandbox$$' -benchtime 1x ./e2e

lint: ## Run the linters for Go, shell, Python, Java, JavaScript, the dashboard and the site
	@scripts/setup lint
	scripts/lint

clean: ## Remove the binary and the installed tools
	rm -rf bin .tools web/node_modules deploy/site/node_modules deploy/site/build deploy/site/.docusaurus

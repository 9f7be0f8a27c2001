# Modules that users install, those with generated code, and all of them.
SHIPPED := . contrib/otelwrap contrib/riverqueue
GENERATED := . examples/llm internal/compat internal/bench
MODULES := $(SHIPPED) examples/llm internal/compat internal/bench

# gotestsum, unlike go test, prints the tests that were skipped and why.
GOTEST := go run gotest.tools/gotestsum@v1.13.0 --format-hide-empty-pkg -- -timeout=30m
LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

# Tests that count allocations are left out of a -race build, so their packages
# run a second time.
COUNTING := $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build.*!race' ./runtime ./internal/e2e)))

each = set -e; for module in $(1); do (cd $$module && $(2)); done

.PHONY: demo quick test compat generate check lint bench quota soak

demo:
	@go run ./examples/yunxin/demo $(DEMOFLAGS)

# For every edit: the root module without the race detector, vet or long runs.
# Many of its tests wait, so four packages run at once even on two cores.
quick:
	@go test -short -vet=off -p 4 ./...

test:
	@$(call each,$(SHIPPED),$(GOTEST) $(RACE) ./...)
	@$(if $(RACE),$(GOTEST) $(COUNTING),echo "The race detector was skipped: it needs a C compiler.")

# Wrappers around real third-party SDKs, which are large downloads.
compat:
	@$(call each,internal/compat examples/llm,$(GOTEST) $(RACE) ./...)

generate:
	@$(call each,$(GENERATED),go tool retrygen ./...)

check:
	@$(call each,$(GENERATED),go tool retrygen -check ./...)
	@$(call each,$(MODULES),go mod tidy -diff)

lint:
	@$(call each,$(MODULES),$(LINT) run ./... && go vet ./...)
	GOOS=windows go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	GOARCH=386 go vet ./...

bench:
	@sh internal/bench/run.sh
	@$(MAKE) --no-print-directory quota

# The vendor run: over real sockets, and then on a fake clock, which draws the chart.
quota:
	@cd internal/bench && go run ./quota $(QUOTAFLAGS)
	@cd internal/bench && go test ./quota -run FakeClock -timeout 1h -v -all -chart ../../../docs/quota.png

soak:
	go test -race -count=1 -timeout=40m -v ./internal/soak -duration=20m -release=cda60c3

# go-nvml's header warns about its own deprecated calls on every cold build.
# A make within a make adds the flag once, or Go would compile again.
export CGO_CFLAGS := $(filter-out -Wno-deprecated-declarations,$(or $(CGO_CFLAGS),-O2 -g)) -Wno-deprecated-declarations

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)

.PHONY: build install dist demo test test-race race-packages test-peers test-servers bench lint ptx ptx-check gpu-check clean

build:
	go build -ldflags '-s -w' -o bin/assay ./cmd/assay

install: build
	@cmd/assay/dist.sh install "$(DESTDIR)$(PREFIX)"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "add $(PREFIX)/bin to your PATH" ;; esac

dist: build
	@cmd/assay/dist.sh package

demo: build
	@bin/assay demo

test:
	go test ./...

# The packages that run things at once. The end-to-end tests take the others along.
test-race:
	go test -race -short ./cmd/assay ./stages/... ./engines/... ./internal/hub

# Most of what test-race would compile first.
race-packages:
	go build -race ./...

# These need other programs: in bash, run `. .ci/tools && install_tools` first.
test-peers:
	go test -count=1 -tags peers -run '^TestPeer' $(sort $(dir $(shell grep -rl --include='*_test.go' '^func TestPeer' .)))

# This installs real LLM servers, and runs them one at a time. ONLY=VLLM picks tests by the rest of their names,
# and RECORD=1 records anew the replies that `make test` replays.
test-servers:
	bash -ec '. .ci/tools; install_servers; RECORD=$(RECORD) go test -count=1 -tags servers -run "^TestServers$(ONLY)" -v -timeout 90m ./cmd/assay'

# These need `install_bench_tools` from there, and two idle cores. ONLY picks as above.
bench:
	go test -count=1 -tags bench -run '^TestBench($(ONLY))' -v -timeout 2h ./cmd/assay

# golangci-lint caches findings with absolute paths, so a shared cache would replay those of another checkout.
lint:
	go vet -tags peers,bench,servers ./...
	@! grep -rnE --include='*.go' '^\s*(\} else )?(if|switch) [][[:alnum:]_.*, ]+( [-+*/|&]?= |\+\+;|--;)' . || \
		{ echo "one effect a line: assign, then test" >&2; exit 1; }
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' golangci-lint run ./...
	for dir in $(sort $(dir $(shell find . -name '*.py'))); do $(or $(PYTHON),python3) -m mypy --strict --ignore-missing-imports $$dir || exit 1; done

# engines/ptx.sh says which NVCC, PTXAS and NVDISASM these need.
ptx:
	engines/ptx.sh generate

ptx-check:
	engines/ptx.sh check
	engines/ptx.sh assemble

# Copy the folder to a machine with a GPU, and run its gpu-check.sh.
gpu-check: build
	go build -ldflags '-s -w' -o bin/gpucheck ./engines/internal/gpucheck
	go test -c -ldflags '-s -w' -o bin/kernels.test ./engines/internal/kernels
	rm -rf dist/gpu-check
	mkdir -p dist/gpu-check
	tar -czf dist/gpu-check/programs.tar.gz -C bin assay gpucheck kernels.test
	cp engines/internal/gpucheck/gpu-check.sh dist/gpu-check/
	@test "$$(cat dist/gpu-check/* | wc -c)" -lt 50000000 || { echo "the check is over 50 MB" >&2; exit 1; }
	@echo dist/gpu-check/gpu-check.sh

clean:
	rm -rf bin dist .cache

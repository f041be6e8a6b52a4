# A thin front for CMake. Each target first installs what it needs, through scripts/setup.
PREFIX ?= /usr/local
WERROR ?= OFF
FUZZ_SECONDS ?= 60
CMAKE := cmake -S . -G Ninja --log-level=WARNING -DWICK_WERROR=$(WERROR)

.PHONY: all demo test test-matrix test-sanitized test-fuzz test-aarch64 fuzz lint format bench install package clean
.NOTPARALLEL:

all:
	@scripts/setup build
	@test -f build/build.ninja || $(CMAKE) -B build
	@cmake --build build

demo: all
	@cmake --build build --target demo
	build/wick record -- build/demo
	@echo "Open $(CURDIR)/profile.html in a browser."

test: all
	@scripts/setup test
	@cmake --build build --target unit-tests
	ctest --test-dir build --parallel 2 --output-on-failure
	scripts/run-e2e

test-matrix: all
	@scripts/setup test matrix
	scripts/run-e2e -m matrix

# One instrumented build serves the sanitizers and the fuzzers.
build-fuzz/build.ninja:
	@scripts/setup build test
	$(CMAKE) -B build-fuzz -DCMAKE_C_COMPILER=clang -DWICK_FUZZ=ON -DWICK_WERROR=OFF

test-sanitized: build-fuzz/build.ninja
	@cmake --build build-fuzz --target unit-tests
	ctest --test-dir build-fuzz --parallel 2 --output-on-failure

test-fuzz: build-fuzz/build.ninja
	@cmake --build build-fuzz --target fuzzers
	scripts/fuzz -seed=1 -runs=3000 -max_total_time=15

fuzz: build-fuzz/build.ninja
	@cmake --build build-fuzz --target fuzzers
	ONLY="$(ONLY)" scripts/fuzz -max_total_time=$(FUZZ_SECONDS)

test-aarch64:
	@scripts/setup build test aarch64
	@test -f build-aarch64/build.ninja || $(CMAKE) -B build-aarch64 --toolchain cmake/aarch64.cmake
	@cmake --build build-aarch64
	WICK=$(CURDIR)/scripts/wick-aarch64 scripts/run-e2e -m portable

lint: all
	@scripts/setup test
	scripts/lint

format:
	@scripts/setup test
	scripts/lint --fix

bench: all
	@scripts/setup test bench
	.tools/venv/bin/python -m bench $(ONLY)

install: all
	DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)"

package: all
	@scripts/setup package
	cpack --config build/CPackConfig.cmake -B dist
	@rm -rf dist/_CPack_Packages

clean:
	rm -rf build build-fuzz build-aarch64 dist

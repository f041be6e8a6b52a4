# shellcheck shell=bash
# inferno, the fastest other tool for perf text and SVG. It needs a Rust toolchain.
[ -x "$TOOLS/cargo/bin/inferno-flamegraph" ] || cargo install --quiet --root "$TOOLS/cargo" --version 0.12.8 inferno

# shellcheck shell=bash
# The other compilers, linkers and C library whose programs the tests profile, and the tools that split debug files.
apt_install musl-tools lld golang-go libdebuginfod1 dwz util-linux
command -v rustc >/dev/null || apt_install rustc

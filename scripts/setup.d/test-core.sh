# shellcheck shell=bash
# The test runners, the linters, and the real consumers of what wick writes.
apt_install git curl libcmocka-dev clang-format clang-tidy shellcheck graphviz valgrind linux-perf zstd xz-utils \
    groff-base zsh fish time
apt_install "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
pip_install pytest==9.2.0 pytest-xdist==3.9.0 pytest-timeout==2.4.0 ruff==0.17.8 mypy==2.5.0

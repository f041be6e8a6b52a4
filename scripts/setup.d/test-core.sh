# shellcheck shell=bash
# The test runners, the linters, and the real consumers of what wick writes.
apt_install git curl libcmocka-dev clang-format clang-tidy shellcheck graphviz valgrind zstd xz-utils \
    groff-base zsh fish time procps netbase
apt_install "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
# Debian and Ubuntu name perf's package differently.
command -v perf >/dev/null || apt_install linux-perf || apt_install linux-tools-generic
command -v npm >/dev/null || apt_install nodejs npm
command -v go >/dev/null || apt_install golang-go
command -v systemd-analyze >/dev/null || apt_install systemd
pip_install pytest==9.2.0 pytest-xdist==3.9.0 pytest-timeout==2.4.0 ruff==0.17.8 mypy==2.5.0

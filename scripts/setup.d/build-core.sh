# shellcheck shell=bash
# The compilers and libraries that build/wick is made from.
apt_install build-essential cmake ninja-build pkg-config clang llvm esbuild \
    libbpf-dev libelf-dev libdw-dev libdebuginfod-dev libiberty-dev libzstd-dev zlib1g-dev liblzma-dev \
    libxxhash-dev libpcre2-dev libmicrohttpd-dev libcurl4-openssl-dev

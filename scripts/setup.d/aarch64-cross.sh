# shellcheck shell=bash
# A cross compiler, qemu, and Debian's arm64 libraries, unpacked under .tools so that dpkg's architectures stay as they are.
apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

sysroot=$TOOLS/aarch64
mkdir -p "$sysroot/apt/lists/partial" "$sysroot/apt/cache"
touch "$sysroot/apt/status"
arm64_apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$sysroot/apt/lists" -o Dir::State::status="$sysroot/apt/status" -o Dir::Cache="$sysroot/apt/cache")
"${arm64_apt[@]}" update
(cd "$sysroot/apt" && "${arm64_apt[@]}" download libc6 libzstd-dev zlib1g-dev libpcre2-dev libxxhash-dev)
for package in "$sysroot"/apt/*.deb; do
    dpkg-deb --extract "$package" "$sysroot"
done
# Without the links to shared libraries, the static ones are used.
rm -rf "$sysroot/apt" "$sysroot"/usr/lib/aarch64-linux-gnu/lib*.so

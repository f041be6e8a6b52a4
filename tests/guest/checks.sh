#!/bin/bash
# What needs a machine of its own: the unit under systemd, an OOM kill in cgroup v2, and Yama.
# scripts/verify-under-systemd runs this as root in a guest, which is then thrown away.
systemd-detect-virt --quiet --vm && grep -q "systemd.run=$0" /proc/cmdline || exit 2
exec >/dev/console 2>&1
export SYSTEMD_COLORS=0
failures=0
as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups env WICK_CACHE_DIR=)

check() {
    if "${@:2}"; then echo "ok: $1"; else echo "FAILED: $1" && failures=$((failures + 1)); fi
}

eventually() {
    local deadline=$((SECONDS + 300))
    until "$@" 2>/dev/null; do
        ((SECONDS < deadline)) || return 1
        sleep 5
    done
}

prints() {
    "${@:2}" 2>&1 | grep -E -m 1 -- "$1"
}

has_stack() {
    wick fold "${@:2}" | grep -E -m 1 -- "$1"
}

check_the_unit() {
    journalctl --follow --no-tail -o cat -u wick-agent &
    check "the unit starts" systemctl enable --now wick-agent
    check "it uses BPF" eventually prints 'bpf engine' journalctl -u wick-agent

    systemd-run --quiet --unit shop --uid nobody /opt/spin 1000
    check "native stacks are whole" eventually has_stack '^spin;_start;__libc_start_main.*;main;work ' /var/lib/wick --label service=shop
    check "top reads the ring" prints ' work$' wick top /var/lib/wick --last 10m --label unit=shop.service
    systemctl stop shop

    systemd-run --quiet --unit reader -p DynamicUser=yes python3 -c $'def draw(f): f.read(1 << 20)\nwhile 1: draw(open("/dev/urandom", "rb"))'
    check "mixed stacks are whole" eventually has_stack ';_start;.*;draw \(<string>\);.*;vfs_read;' /var/lib/wick --label service=reader
    systemctl stop reader

    systemd-run --quiet --unit hog -p MemoryMax=32M tail /dev/zero
    check "an OOM kill takes a snapshot" eventually prints '-oom-tail-' ls /var/lib/wick/snapshots/

    systemctl stop wick-agent
    journalctl --sync
    check "it stops with 0" prints 'wick-agent.service: Deactivated successfully' journalctl -u wick-agent
    check "it neither warned nor restarted" test "$(journalctl -u wick-agent | grep -ciE 'warning|restart')" = 0
}

check_yama() {
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    cd /tmp || return
    check "doctor names Yama" prints 'ptrace_scope is 1' "${as_nobody[@]}" wick doctor
    check "a user launches" "${as_nobody[@]}" wick record -o launched.wick -- sh -c '/opt/spin 2; true'
    check "its child is sampled" has_stack '^spin;_start;.*;main;work ' launched.wick
    "${as_nobody[@]}" /opt/spin 1000 &
    local target=$!
    eventually grep -q spin /proc/$target/comm
    check "attaching names Yama" prints 'ptrace_scope' "${as_nobody[@]}" wick record -o refused.wick -p $target -d 1s
    check "doctor -p names Yama" prints '^wick: .*ptrace_scope' "${as_nobody[@]}" wick doctor -p $target
    check "root attaches" wick record --engine ptrace -o attached.wick -p $target -d 3s
    check "and samples" has_stack '^spin;_start;.*;main;work ' attached.wick
    kill $target
}

echo && uname -r
check "the package installs" dpkg --install /opt/wick.deb
check_the_unit
check_yama
((failures)) || echo "all passed"

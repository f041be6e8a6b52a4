#include "engine/ptrace/waits.h"

#include "engine/bpf/syscalls_x86_64.h"

enum wait_reason wait_reason_of_syscall(long number) {
    if (syscall_is_futex(number))
        return WAITING_FUTEX;
    if (syscall_is_io(number))
        return WAITING_IO;
    if (syscall_is_sleep(number))
        return WAITING_SLEEP;
    if (syscall_is_poll(number))
        return WAITING_POLL;
    return syscall_awaits_child(number) ? WAITING_CHILD : WAITING_OTHER;
}

bool syscall_invites_preemption(long number) {
    return number == __NR_clock_gettime || number == __NR_getrusage || number == __NR_times;
}

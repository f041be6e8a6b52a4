// What a thread is waiting for, by the system call that it is in.
#pragma once

#include <asm/unistd.h>
#include <stdbool.h>

static inline bool syscall_is_futex(long number) {
    const long futex_waitv = 449; // newer than some systems' headers
    const long futex_wait = 455;
    return number == __NR_futex || number == futex_waitv || number == futex_wait;
}

static inline bool syscall_is_exec(long number) {
    return number == __NR_execve || number == __NR_execveat;
}

// Calls whose result counts the bytes that they moved.
static inline bool syscall_moves_bytes(long number) {
    switch (number) {
    case __NR_read:
    case __NR_write:
    case __NR_pread64:
    case __NR_pwrite64:
    case __NR_readv:
    case __NR_writev:
    case __NR_preadv:
    case __NR_pwritev:
    case __NR_preadv2:
    case __NR_pwritev2:
    case __NR_sendto:
    case __NR_recvfrom:
    case __NR_sendmsg:
    case __NR_recvmsg:
    case __NR_sendfile:
    case __NR_splice:
    case __NR_tee:
    case __NR_vmsplice:
    case __NR_copy_file_range:
    case __NR_getdents64:
        return true;
    default:
        return false;
    }
}

static inline bool syscall_is_io(long number) {
    switch (number) {
    case __NR_open:
    case __NR_openat:
    case __NR_connect:
    case __NR_accept:
    case __NR_accept4:
    case __NR_sendmmsg:
    case __NR_recvmmsg:
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_sync:
    case __NR_syncfs:
    case __NR_sync_file_range:
    case __NR_msync:
    case __NR_fallocate:
    case __NR_io_getevents:
        return true;
    default:
        return syscall_moves_bytes(number);
    }
}

static inline bool syscall_is_sleep(long number) {
    return number == __NR_nanosleep || number == __NR_clock_nanosleep || number == __NR_pause ||
           number == __NR_rt_sigsuspend || number == __NR_rt_sigtimedwait;
}

static inline bool syscall_is_poll(long number) {
    const long epoll_pwait2 = 441;
    return number == __NR_poll || number == __NR_ppoll || number == __NR_select || number == __NR_pselect6 ||
           number == __NR_epoll_wait || number == __NR_epoll_pwait || number == epoll_pwait2 ||
           number == __NR_io_uring_enter;
}

static inline bool syscall_awaits_child(long number) {
    return number == __NR_wait4 || number == __NR_waitid || number == __NR_vfork;
}

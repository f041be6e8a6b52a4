// Undoes what a ptrace stop does to a system call in progress.
//
// A stop looks like a signal to the kernel. Most calls restart by themselves, but two kinds do not:
//
//  - epoll_wait, sigtimedwait, semop and sockets with timeouts fail with EINTR. They are set to restart.
//  - A large blocking write, or a read that promises all its bytes, returns what it has done so far. It is set to
//    go on with the rest and then return the sum. The adding is done by a few instructions that are put in the
//    unused end of the process's vDSO, so the result is right even if wick is gone by then.
//
// Either way, a real signal with a handler still ends the call as it would have.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

// `registers` are those of the stopped thread. They are left as the program's own code had them, fit for a walk.
void syscall_repair(pid_t tid, struct user_regs_struct *registers);

// Its number, or -1.
long syscall_in_progress(const struct user_regs_struct *registers);

// Whether the stopped thread is entering a wait, or has just been woken from one.
bool syscall_was_waiting(const struct user_regs_struct *registers);

// If a blocked thread is finishing a repaired call, gives the place where the program made that call.
void syscall_find_caller(pid_t tid, uint64_t *pc, uint64_t *sp);

// Holds one thread still for a moment, and lets it go as if nothing had happened.
//
// A thread is traced only from thread_stop() to thread_release(), so between samples its signals, job control,
// debuggers and set-user-ID programs work as ever. No stop is ever consumed by a wait: if the tracer dies, the
// kernel resumes the thread with any signal that it was about to take.
//
// Each calling thread may hold one target at a time. Holding two threads of one process can deadlock against exec.
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

struct stopped_thread {
    pid_t tid;  // differs from the one asked for if the thread called exec meanwhile
    int signal; // that it was about to take, or 0
    struct user_regs_struct registers;
    long syscall;     // that it is in, or -1
    bool is_leaving;  // it is in exec or exit, so its stack means nothing
    bool was_waiting; // it is on its way into or out of a call that waits
};

enum stop_result {
    STOP_HELD,
    STOP_REFUSED, // not traced: errno is EPERM (another tracer, no right) or ESRCH
    // It ended or changed its id while traced. The caller must now end its own thread: that is the only way to
    // let go of a tracee that is not stopped, and it leaves an exit status for the real parent to collect.
    STOP_STRANDED,
};

// Waits for as long as the thread takes to stop. That wait is the one place where the caller can be cancelled.
enum stop_result thread_stop(pid_t tid, struct stopped_thread *thread);

// False means the same as STOP_STRANDED.
bool thread_release(const struct stopped_thread *thread);

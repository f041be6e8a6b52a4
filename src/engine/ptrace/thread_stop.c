#include "engine/ptrace/thread_stop.h"

#include "engine/ptrace/syscall_repair.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

// __WNOTHREAD narrows P_ALL to this thread's one tracee, whatever id it has by now.
static bool await_stop(siginfo_t *report) {
    int result;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
    do {
        result = waitid(P_ALL, 0, report, WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD);
    } while (result != 0 && errno == EINTR);
    pthread_setcancelstate(cancel_state, NULL);
    return result == 0 && report->si_code == CLD_TRAPPED;
}

enum stop_result thread_stop(pid_t tid, struct stopped_thread *thread) {
    // A main thread that ends before the others is never reported as dead, so have it stop on its way out.
    if (ptrace(PTRACE_SEIZE, tid, NULL, (uintptr_t)(PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC)) != 0)
        return STOP_REFUSED;
    siginfo_t report = {0};
    if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 || !await_stop(&report))
        return STOP_STRANDED;
    int event = report.si_status >> 8;
    thread->tid = report.si_pid;
    thread->signal = event == 0 ? report.si_status : 0;
    if (ptrace(PTRACE_GETREGS, thread->tid, NULL, &thread->registers) != 0)
        return STOP_STRANDED;
    thread->is_leaving = event == PTRACE_EVENT_EXIT || event == PTRACE_EVENT_EXEC;
    if (thread->is_leaving)
        return STOP_HELD;
    thread->syscall = syscall_in_progress(&thread->registers);
    thread->was_waiting = syscall_was_waiting(&thread->registers);
    syscall_repair(thread->tid, &thread->registers);
    return STOP_HELD;
}

bool thread_release(const struct stopped_thread *thread) {
    return ptrace(PTRACE_DETACH, thread->tid, NULL, (uintptr_t)thread->signal) == 0;
}

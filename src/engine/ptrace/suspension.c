#include "engine/ptrace/suspension.h"

#include "base/units.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    PATIENCE_MS = 1000
};

static atomic_bool is_suspending;
static atomic_int busy_tracers;
static bool is_guarding;

static void suspend_when_clear(int number) {
    int saved_errno = errno;
    is_suspending = true;
    for (int waited = 0; busy_tracers > 0 && waited < PATIENCE_MS; waited++)
        nanosleep(&(struct timespec){0, MILLISECOND}, NULL);
    struct sigaction own;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    raise(number);
    sigaction(number, &own, NULL);
    is_suspending = false;
    errno = saved_errno;
}

void suspension_guard(void) {
    struct sigaction before;
    is_guarding = sigaction(SIGTSTP, NULL, &before) == 0 && before.sa_handler == SIG_DFL;
    if (is_guarding)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = suspend_when_clear, .sa_flags = SA_RESTART | SA_NODEFER},
                  NULL);
}

void suspension_unguard(void) {
    if (is_guarding)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    is_guarding = false;
}

bool suspension_enter(void) {
    busy_tracers++;
    if (!is_suspending)
        return true;
    suspension_leave();
    return false;
}

void suspension_leave(void) {
    busy_tracers--;
}

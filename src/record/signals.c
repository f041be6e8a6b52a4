#include "record/signals.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <sys/signalfd.h>

#define SHUTDOWN_GRACE (2 * SECOND)
#define SAME_SIGNAL (200 * MILLISECOND) // `timeout` sends one to wick and another to its group
#define NEXT_PRESS (3 * SECOND)

// SIGPIPE and SIGXFSZ are taken only so that the write fails instead.
static const int taken[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGPIPE, SIGXFSZ};

struct error *signals_open(struct signals *signals) {
    *signals = (struct signals){0};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(taken); i++) {
        struct sigaction action;
        bool under_nohup = taken[i] == SIGHUP && sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaddset(&set, taken[i]);
    }
    sigprocmask(SIG_BLOCK, &set, &signals->inheritance.signal_mask);
    struct rlimit *files = &signals->inheritance.open_files;
    if (getrlimit(RLIMIT_NOFILE, files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files->rlim_max, files->rlim_max});
    signals->descriptor = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return signals->descriptor < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}

static void stop_by(struct signals *signals, int64_t time) {
    signals->stop_at = signals->stop_at ? MIN(signals->stop_at, time) : time;
}

static void on_ending_signal(struct signals *signals, const struct command *command, int signal, bool stop_at_once) {
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    int64_t since_last = signals->last_interrupt ? now - signals->last_interrupt : INT64_MAX;
    if (since_last < SAME_SIGNAL)
        return;
    signals->last_interrupt = now;
    signals->presses = since_last < NEXT_PRESS ? signals->presses + 1 : 1;
    signals->gave_up |= signals->presses > 2;
    bool went_to_group = command && command_pass_signal(command, signal);
    if (!command || stop_at_once || signals->presses > 1)
        stop_by(signals, now);
    else if (signal == SIGTERM || signal == SIGHUP || !went_to_group)
        stop_by(signals, now + SHUTDOWN_GRACE);
}

void signals_read(struct signals *signals, const struct command *command, bool stop_at_once) {
    struct signalfd_siginfo info;
    while (read(signals->descriptor, &info, sizeof info) == sizeof info) {
        int signal = (int)info.ssi_signo;
        if (signal == SIGUSR1)
            signals->user_signals++;
        else if (signal != SIGPIPE && signal != SIGXFSZ)
            on_ending_signal(signals, command, signal, stop_at_once);
    }
}

// The signals that end or prod a recording, read from a descriptor so that no system call is ever interrupted.
#pragma once

#include "target/command.h"

struct signals {
    int descriptor;
    struct inheritance inheritance;
    unsigned user_signals;  // SIGUSR1s so far
    int64_t last_interrupt; // on CLOCK_MONOTONIC, like the next
    int64_t stop_at;        // when to stop recording, or 0
    unsigned presses;       // interrupts in quick succession
    bool gave_up;           // the user does not want to wait for the command
};

// Also raises the limit on open files, after saving what a command should inherit.
MUST_USE struct error *signals_open(struct signals *signals);

// Acts on those that have come. `command` is NULL if there is none. A command decides for itself what Ctrl-C means,
// and the recording goes on while it does, unless `stop_at_once` is set or a second one follows. A third
// gives up waiting for it.
void signals_read(struct signals *signals, const struct command *command, bool stop_at_once);

// Starts the user's command, and stands between it and the signals that are meant to end it.
#pragma once

#include "base/error.h"
#include "runtime/launch.h"

#include <signal.h>
#include <sys/resource.h>

// What the command inherits, saved before wick changes its own.
struct inheritance {
    sigset_t signal_mask;
    struct rlimit open_files;
};

struct command {
    pid_t pid;
    char *name;
    int gate;          // the child waits here for its release, and reports a failed exec
    pid_t witness_pid; // see command_pass_signal()
    int witness;
    bool ended;
    int status; // as wait() gives it, once `ended`
};

// Makes the plan run as `user`, a name or a number, with that user's HOME, USER and LOGNAME.
MUST_USE struct error *command_plan_user(struct launch_plan *plan, const char *user);

// Forks, and holds the child just before its exec so that an engine can attach. It keeps wick's standard streams,
// process group and terminal. If it is never released it exits without running anything.
MUST_USE struct error *command_fork(struct command *command, const struct launch_plan *plan,
                                    const struct inheritance *inheritance);

// Lets it exec, and waits to hear whether that worked.
MUST_USE struct error *command_release(struct command *command);

// Sees that the command gets a signal that wick got, exactly once: one sent to the whole process group, as a
// terminal does, has reached it already. Returns whether that was so.
bool command_pass_signal(const struct command *command, int signal);

// Collects the status of a command that has exited. Calling this earlier would steal the ptrace engine's stops.
void command_reap(struct command *command);

// The status that a shell would report.
int command_exit_code(const struct command *command);

// Leaves a released command running.
void command_free(struct command *command);

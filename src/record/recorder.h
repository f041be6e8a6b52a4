// Records running processes into a profile.
//
//     recorder_start(&options, &recorder);
//     while (!recorder_is_over(recorder)) {
//         recorder_run(recorder, SECOND);
//         save(recorder_profile(recorder));
//         recorder_clear(recorder);
//     }
//     recorder_wait_for_command(recorder);
//     recorder_free(recorder);
//
// From recorder_start() on, SIGINT, SIGTERM, SIGHUP, SIGQUIT and SIGUSR1 are blocked and belong to the recorder, so
// it must be started before any thread is. With a command, they are passed on to it.
#pragma once

#include "model/profile.h"
#include "runtime/kinds.h"
#include "target/procfs.h"

struct recorder;

// Exactly one of `command`, `pids`, `cgroup` and `all` says what to record. It must outlive the recorder.
struct record_options {
    char *const *command; // ends with NULL
    const char *user;     // to run it as, or NULL
    pid_vector pids;      // with their descendants
    const char *cgroup;
    bool all;

    const char *engine; // "bpf", "ptrace", or NULL for the best that works
    kind_set kinds;
    enum sample_kind default_kind;
    unsigned frequency;         // 0 for the engine's default
    int64_t duration;           // 0 for no limit
    uint64_t alloc_period;      // mean bytes between allocation samples
    bool is_alloc_period_fixed; // the user chose it
    text_vector labels;         // KEY=VALUE
    bool without_events;        // of runtimes
    bool with_command_lines;
    bool is_continuous; // it runs for days: fewer events, fewer wake-ups, and a signal ends it at once
};

struct recorder_progress {
    const char *engine;
    unsigned frequency;
    int64_t elapsed;
    uint64_t samples;
    uint64_t lost;
    size_t processes;      // alive now
    int64_t target_cpu;    // ns that the targets have used, as of the last whole second
    int64_t cost;          // ns of wick's own CPU time, and of the targets' time that sampling has taken
    bool was_interrupted;  // by a signal that asks for the end
    unsigned user_signals; // SIGUSR1s so far
};

MUST_USE struct error *recorder_start(const struct record_options *options, struct recorder **recorder);

// Records for `interval` ns, or less if the recording ends or a SIGUSR1 comes. An error ends the recording, and what
// was recorded until then is in the profile.
MUST_USE struct error *recorder_run(struct recorder *recorder, int64_t interval);

// Ends the recording now. The last samples go into the profile.
void recorder_stop(struct recorder *recorder);
bool recorder_is_over(const struct recorder *recorder);

// What was recorded since the last recorder_clear(), which may replace the profile and its ids.
struct profile *recorder_profile(struct recorder *recorder);
void recorder_clear(struct recorder *recorder);

struct recorder_progress recorder_progress(const struct recorder *recorder);
MUST_USE struct error *recorder_set_frequency(struct recorder *recorder, unsigned frequency);

// The pid of a command that is still running, or 0.
pid_t recorder_running_command(const struct recorder *recorder);

// Returns the command's exit code once it ends, or 0 if there is none or the user would not wait for it.
// Only recorder_free() may follow.
int recorder_wait_for_command(struct recorder *recorder);

// Accepts NULL. Targets run on.
void recorder_free(struct recorder *recorder);

static inline void recorder_cleanup(struct recorder **recorder) {
    recorder_free(*recorder);
}
#define AUTO_RECORDER CLEANUP(recorder_cleanup)

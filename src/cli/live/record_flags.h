// The flags that say what to record and how, shared by `record` and `agent`.
#pragma once

#include "cli/command.h"
#include "record/recorder.h"

struct record_flags {
    text_vector pids;
    const char *cgroup;
    bool all;
    const char *user;

    text_vector kinds;
    int64_t frequency; // -1 when not given, like the next
    int64_t duration;
    const char *engine;
    text_vector labels;
    uint64_t alloc_period;
    bool no_events;
    bool command_lines;
};

#define RECORD_FLAG_DEFAULTS \
    { .frequency = -1, .duration = -1, .alloc_period = UINT64_MAX }

extern const struct flag target_flags[], sampling_flags[];

// Checks the flags. The options borrow from them and from `program`, which may be NULL.
MUST_USE struct error *record_options_from(const struct record_flags *flags, char **program,
                                           struct record_options *options);
void record_options_free(struct record_options *options);
#define AUTO_RECORD_OPTIONS CLEANUP(record_options_free)

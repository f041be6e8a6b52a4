// What `wick top` shares with its live view.
#pragma once

#include "analyze/select.h"

struct top_settings {
    struct selection selection;
    int64_t rows; // -1 when not given; 0 for all
    const char *by;
    bool json;
    // For the live view:
    text_vector pids;
    int64_t duration;  // 0 for no end
    int64_t frequency; // 0 for the engine's own
    const char *engine;
};

// `wick top -p PID`. Absent from a build without the recorder.
MUST_USE struct error *top_live(const struct top_settings *settings);

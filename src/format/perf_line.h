// The grammar of `perf script`'s lines. -F can leave out any field, but those present come in this order:
//
//     comm pid/tid [cpu] misc date time-of-day time: period event: arguments  ip symbol+offset (module)
//
// With a call chain, "ip symbol (module)" instead follows on lines of its own, leaf first, each after a tab.
#pragma once

#include "base/str.h"

struct perf_header {
    struct str task; // everything before the time, period or event
    bool time_is_padded;
    bool has_time, has_period;
    int64_t time;
    uint64_t period;
    struct str event; // without its colon
    struct str rest;
};

struct perf_task {
    struct str comm, pid, tid;
};

struct perf_row {
    struct str address, symbol, module;
};

// Only a line with a time is sure to be a header.
bool perf_parse_timed_header(struct str line, struct perf_header *header);
// The quick way for a header that ends in `ending`, after its time and period, as an earlier one did. `header` holds
// that one's fields and gets this one's task, time and period.
bool perf_parse_header_like(struct str line, struct str ending, struct perf_header *header);
void perf_parse_untimed_header(struct str line, struct perf_header *header);
// Whether the line is a whole record with a thread's name but neither time nor frame, as -F comm,tid prints.
bool perf_is_bare_header(struct str line);
struct perf_task perf_parse_task(const struct perf_header *header);
// The frame that ends a header's `rest` when there is no call chain; empty if there is none.
struct str perf_row_within(struct str rest);
bool perf_parse_row(struct str line, struct perf_row *row);
// An event's name without modifiers or the kind of core: "cycles" for "cpu_atom/cycles/P" and for "cycles:ppp".
struct str perf_event_base_name(struct str event);

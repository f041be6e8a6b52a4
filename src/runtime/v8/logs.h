// Reads the files that a launched Node.js writes for wick, a record at a time. Their text is untrusted.
#pragma once

#include "base/interner.h"
#include "runtime/v8/events.h"

// A function that V8 has compiled, by its place in a script.
struct v8_logged_function {
    uint32_t start, end;
    uint32_t name;
};

struct v8_logged_script {
    uint32_t file;
    VECTOR(struct v8_logged_function) functions;
};

// One file. Set `recording` and `pid`; the rest starts as zero.
struct v8_log {
    const struct runtime_recording *recording;
    pid_t pid;
    struct interner strings;
    struct buffer text, path;

    // V8's own log.
    uint64_t epoch_ns;         // when its clock was zero
    struct map scripts;        // by id
    struct map script_of_file; // the latest, by string id

    // Trace events.
    struct map collections; // by thread: the one under way

    // Allocations.
    pid_t tid;
    uint64_t batch_time_ns;
    VECTOR(struct named_frame) stack; // root first
};

void v8_log_free(struct v8_log *log);

// A line that --log-deopt or --log-function-events wrote.
void v8_log_read_code_line(struct v8_log *log, struct str line);
// The time on the log's own clock at which such a line was written, or 0.
uint64_t v8_log_line_time_ns(struct str line);
// One JSON object from Node.js's trace of the category devtools.timeline.
void v8_log_read_trace_event(struct v8_log *log, struct str text);
// A line that allocations.cjs wrote.
void v8_log_read_allocation_line(struct v8_log *log, struct str line);

// A JVM's events from its own log, for an engine that cannot place probes.
#pragma once

#include "base/buffer.h"
#include "runtime/runtime.h"

// Apart from `descriptor`, it starts as zeros.
struct jvm_log {
    int descriptor;
    uint32_t version;
    pid_t pid; // of the process that writes it, once a line has told
    uint64_t offset;
    struct buffer unread; // the start of a line
    // An exception is logged again in each frame that it leaves, and its place is on the line after it.
    struct {
        uint64_t object;
        uint64_t time_ns;
        pid_t tid;
        struct buffer class_name; // empty unless the event is waiting for that line
    } exception;
};

// The option that makes a JVM of this version write the log to `path`. The caller frees it.
char *jvm_log_option(uint32_t version, const char *path);

// Emits the events of the lines written since the last call, and gives their disk space back.
void jvm_log_poll(struct jvm_log *log, const struct runtime_recording *recording);
void jvm_log_parse_line(struct jvm_log *log, const struct runtime_recording *recording, struct str line);
void jvm_log_close(struct jvm_log *log);

// Node.js: what the parts of this runtime share about one process.
#pragma once

#include "runtime/runtime.h"
#include "runtime/v8/functions.h"

// A row of V8's table of builtins starts with the name.
#define V8_BUILTIN_ROW_BYTES 24

struct v8_vm {
    struct v8_build build;
    struct object *object; // the file that holds V8; held
    uint64_t bias;
    bool is_fork; // Node.js forks only to call exec
    struct v8_functions functions;
    bool has_tables;        // they have been looked for
    uint64_t builtin_table; // Builtins' metadata in the process, or 0 in a stripped build
    size_t builtin_count;
    struct buffer name; // of the last frame, where it had to be put together
    size_t names_given; // since the recorder last forgot them
    VECTOR(char *) deopt_reasons;
    struct map gc_start; // by thread: when its collection began, with the collector and the reason in the low bits
};

// The hooks of `struct runtime`.
bool v8_name_frame(struct vm *vm, const struct walk_frame *frames, size_t count, uint64_t time_ns,
                   struct frame_names *names);
void v8_classify_native(struct vm *vm, const struct mapping *mapping, struct frame_names *names);
size_t v8_list_probes(struct vm *vm, struct probe *probes, size_t capacity);
void v8_probe_hit(struct vm *vm, const struct probe_hit *hit);

// The string at `index` in a table of `stride`-byte rows that each start with a pointer to one.
bool v8_read_table_string(const struct process *process, uint64_t table, size_t stride, size_t index, char *text,
                          size_t size);

// Turns a chunk's constants into the profile's strings, labels and stacks, each once.
#pragma once

#include "format/jfr/chunk.h"

// The text of a string, or the name of a class, method, thread or other constant. `value` is from jfr_read_value().
string_id jfr_text(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value);
// The same for a field of the record at `record`; 0 if it has none.
string_id jfr_text_of(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record, const char *name);

// The process's labels with a thread's.
labels_id jfr_thread_labels(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key);

// ROOT_STACK for no stack, and for one that a cut chunk has only a part of.
stack_id jfr_stack(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key);

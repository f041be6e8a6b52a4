// Turns a chunk's constants into the profile's strings and labels, each once.
#pragma once

#include "format/jfr/chunk.h"

// The text of a string, or the name of a class, method, thread or other constant. `value` is from jfr_read_value().
string_id jfr_text(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value);
// The same for a field of the record at `record`; 0 if it has none.
string_id jfr_text_of(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record, const char *name);
// Adds the same to `out` as it is written, without spelling a class's name anew.
void jfr_add_raw_name(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record, const char *name,
                      struct buffer *out);

// The process's labels with a thread's.
labels_id jfr_thread_labels(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key);

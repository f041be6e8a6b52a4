// Turns a chunk's stack traces into the profile's stacks, each once.
#pragma once

#include "format/jfr/chunk.h"

// ROOT_STACK for no stack, and for one that a cut chunk has only a part of.
stack_id jfr_stack(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key);
// Starts fetching the record that jfr_stack() will read.
void jfr_prefetch_stack(const struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key);

// What `chunk->stacks` holds. It lasts from chunk to chunk, but must forget each one's keys.
struct jfr_stacks *jfr_stacks_new(void);
void jfr_stacks_end_chunk(struct jfr_stacks *stacks);
void jfr_stacks_free(struct jfr_stacks *stacks);

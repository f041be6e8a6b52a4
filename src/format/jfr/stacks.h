// Turns a chunk's stack traces into the profile's stacks, each once.
#pragma once

#include "format/jfr/chunk.h"

// ROOT_STACK for no stack, and for one that a cut chunk has only a part of.
stack_id jfr_stack(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key);

// Forgets what is known about the chunk's keys.
void jfr_free_stacks(struct jfr_chunk *chunk);

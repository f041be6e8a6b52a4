// Parses the arguments of a USDT probe, as its ELF note spells them: "8@%rdi -4@16(%rbp) 4@$7".
#pragma once

#include "engine/bpf/shared.h"

#include <stddef.h>

// Fills all `capacity` operands. One that is absent, or is of a form that cannot be read, is the constant 0.
void usdt_parse_operands(const char *text, struct bpf_operand *operands, size_t capacity);

// The integer arguments at a function's first instruction.
void call_operands(struct bpf_operand *operands, size_t capacity);

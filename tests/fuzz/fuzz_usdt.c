// The arguments of a USDT probe come from another user's file, and what is made of them is run in the kernel.
#include "engine/bpf/usdt.h"

#include <stdlib.h>
#include <string.h>

static bool is_register(uint8_t reg) {
    return reg < WALK_REGISTER_COUNT || reg == OPERAND_NO_REGISTER;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    struct bpf_operand operands[BPF_PROBE_ARGUMENTS];
    usdt_parse_operands(text, operands, BPF_PROBE_ARGUMENTS);
    for (const struct bpf_operand *operand = operands; operand < operands + BPF_PROBE_ARGUMENTS; operand++) {
        if (operand->size == 0 || operand->size > 8 || operand->scale > 3 || !is_register(operand->reg) ||
            !is_register(operand->index))
            abort();
    }
    free(text);
    return 0;
}

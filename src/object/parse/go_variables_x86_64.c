#include "object/parse/go_variables.h"

#include <Zydis/Zydis.h>

enum {
    MAX_REFERENCES = 256,
    MAX_FUNCTION_SIZE = 1 << 16,
    PAUSE_ARRAY_SIZE = 256 * 8
};

// The distinct addresses that one function's instructions of one kind refer to, in order.
struct references {
    uint64_t addresses[MAX_REFERENCES];
    size_t count;
};

static bool has(const struct references *found, uint64_t address) {
    for (size_t i = 0; i < found->count; i++) {
        if (found->addresses[i] == address)
            return true;
    }
    return false;
}

static struct references references_of(const struct go_table *go, const char *name, ZydisMnemonic mnemonic) {
    struct references found = {0};
    struct go_function function;
    if (!go_find_function(go, name, &function))
        return found;
    struct cursor code = elf_bytes_at(go->file, function.start);
    code = cursor_slice(&code, MIN(function.end - function.start, MAX_FUNCTION_SIZE));
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    while (found.count < MAX_REFERENCES &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at, cursor_left(&code), &decoded))) {
        cursor_bytes(&code, decoded.length);
        uint64_t address = function.start + cursor_offset(&code) + (uint64_t)decoded.raw.disp.value;
        if (decoded.mnemonic == mnemonic && decoded.operand_width == 64 &&
            (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) && !has(&found, address))
            found.addresses[found.count++] = address;
    }
    return found;
}

// `pause_ns` and `pause_end` are the only neighbouring arrays that the end of a collection writes.
static uint64_t find_pauses(const struct go_table *go) {
    struct references arrays = references_of(go, "runtime.gcMarkTermination", ZYDIS_MNEMONIC_LEA);
    for (size_t i = 0; i < arrays.count; i++) {
        if (has(&arrays, arrays.addresses[i] + PAUSE_ARRAY_SIZE))
            return arrays.addresses[i];
    }
    return 0;
}

// wick writes to this one, so it must be the only variable that both callers of nextSample(), which is inlined, load.
static uint64_t find_rate(const struct go_table *go, uint64_t g_slot) {
    struct references loads = references_of(go, "runtime.profilealloc", ZYDIS_MNEMONIC_MOV);
    struct references in_new_cache = references_of(go, "runtime.allocmcache", ZYDIS_MNEMONIC_MOV);
    uint64_t rate = 0;
    for (size_t i = 0; i < loads.count; i++) {
        if (!has(&in_new_cache, loads.addresses[i]) || loads.addresses[i] == g_slot)
            continue;
        if (rate)
            return 0;
        rate = loads.addresses[i];
    }
    return rate;
}

void go_find_variables(const struct go_table *go, struct go_variable variables[GO_VARIABLE_COUNT]) {
    struct references flush = references_of(go, "runtime.mProf_FlushLocked", ZYDIS_MNEMONIC_MOV);
    struct references switching = references_of(go, "runtime.morestack", ZYDIS_MNEMONIC_MOV);
    // Only in a library does finding the current g take a load from the GOT.
    uint64_t g_slot = switching.count == 1 ? switching.addresses[0] : 0;
    variables[0] = (struct go_variable){"runtime.tlsg@got", g_slot};
    variables[1] = (struct go_variable){"runtime.memstats.pause_ns", find_pauses(go)};
    variables[2] = (struct go_variable){"runtime.MemProfileRate", find_rate(go, g_slot)};
    variables[3] = (struct go_variable){"runtime.mbuckets", flush.count == 1 ? flush.addresses[0] : 0};
}

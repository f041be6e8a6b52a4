// Unwind rules for Go's functions. Those that switch stacks get rules for walk/go.h, which explains them.
#include "object/parse/unwind_builder.h"

#include "object/parse/go_table.h"
#include "walk/go_layout.h"

static const struct {
    const char *name;
    enum go_rule_variant variant;
} special_functions[] = {
    {"runtime.systemstack", GO_SYSTEMSTACK},
    {"runtime.morestack", GO_MORESTACK},
    {"runtime.mcall", GO_MCALL},
    {"runtime.asmcgocall", GO_ASMCGOCALL},
    {"runtime.cgocallback", GO_CGOCALLBACK},
    {"runtime.asyncPreempt", GO_INJECTED_CALL},
};

enum {
    LARGEST_SPECIAL_FRAME = 1000
};

// Finds a 32-bit operand by the bytes before it.
static int16_t operand_after(struct str code, struct str opcode) {
    const char *found = memmem(code.data, code.length, opcode.data, opcode.length);
    if (!found)
        return 0;
    struct cursor operand = cursor_over(found, code.length - (size_t)(found - code.data));
    cursor_bytes(&operand, opcode.length);
    int32_t value = (int32_t)cursor_u32(&operand);
    return (int16_t)(value == (int16_t)value ? value : 0);
}

static struct str code_of(const struct go_table *go, const struct go_function *function) {
    struct cursor bytes = elf_bytes_at(go->file, function->start);
    return cursor_bytes(&bytes, MIN(function->end - function->start, 128));
}

// Where the current g is, and `m.curg`, vary by version and linker. systemstack's first instructions use both.
static struct unwind_rule read_offsets(const struct go_table *go) {
    struct unwind_rule rule = {.kind = UNWIND_GO};
    struct go_function function;
    if (!go_find_function(go, "runtime.systemstack", &function))
        return rule;
    struct str code = code_of(go, &function);
    rule.indirect.offset = operand_after(code, STR("\x64\x48\x8b\x04\x25")); // mov %fs:N, %rax
    if (!rule.indirect.offset)
        rule.indirect.offset = operand_after(code, STR("\x48\xc7\xc1")); // mov $N, %rcx
    rule.indirect.addend = operand_after(code, STR("\x48\x3b\x83"));     // cmp N(%rbx), %rax
    return rule;
}

static bool is_outermost(const struct go_function *function) {
    // The runtime's own tracebacks stop at a signal handler, and gogo has no caller once it has switched.
    return ((function->flags & GO_FLAG_TOP_FRAME) && !str_is(function->name, "runtime.sigtramp")) ||
           str_is(function->name, "gogo");
}

static struct unwind_rule rule_at_depth(const struct go_function *function, struct unwind_rule special, int32_t depth) {
    if (depth < 0 || depth > INT32_MAX - 8)
        return (struct unwind_rule){.kind = UNWIND_UNSUPPORTED};
    if (special.reg && depth < LARGEST_SPECIAL_FRAME) {
        special.fp_slot = (int8_t)(depth / 8);
        return special;
    }
    // Every frame starts with the caller's rbp. No other register is preserved, except on the way in from C.
    struct unwind_rule rule = {{depth + 8}, UNWIND_OFFSET, WALK_RSP, (int8_t)(depth ? -2 : 0), UNWIND_SLOT_LOST};
    if (depth > 8 && str_is(function->name, "crosscall2"))
        rule.bx_slot = -7;
    // Calls into the vDSO and libc move to another stack, leaving rbp as it is.
    if (depth > 8 && (function->flags & GO_FLAG_WRITES_SP)) {
        rule.reg = WALK_RBP;
        rule.offset = 16;
    }
    return rule;
}

static void add_function(struct unwind_builder *builder, const struct go_table *go, const struct go_function *function,
                         struct unwind_rule special) {
    if (go_is_signal_return(function->name)) {
        // Looked up by the byte before it, as a return address is.
        if (unwind_begin_function(builder, function->start - 1, function->end))
            unwind_add_rule(builder, function->start - 1, (struct unwind_rule){.kind = UNWIND_SIGNAL});
        return;
    }
    // C code that Go's own linker placed has no depths.
    if (!function->stack_depths || !unwind_begin_function(builder, function->start, function->end))
        return;
    if (is_outermost(function)) {
        unwind_add_rule(builder, function->start, (struct unwind_rule){.kind = UNWIND_OUTERMOST});
        return;
    }
    for (size_t i = 0; (function->flags & GO_FLAG_ASSEMBLY) && i < ARRAY_SIZE(special_functions); i++) {
        if (str_is(function->name, special_functions[i].name))
            special.reg = (uint8_t)special_functions[i].variant;
    }
    if (special.reg == GO_ASMCGOCALL && str_contains(code_of(go, function), "\x48\x83\xec\x40")) // sub $64, %rsp
        special.reg = GO_ASMCGOCALL_WIDE;
    struct go_values depths = go_values_of(go, function, function->stack_depths);
    while (go_values_next(&depths) && depths.start < depths.end && depths.start < function->end)
        unwind_add_rule(builder, depths.start, rule_at_depth(function, special, depths.value));
}

bool unwind_add_go(struct unwind_builder *builder, const struct elf_file *file) {
    struct go_table go;
    if (!go_table_open(file, &go))
        return false;
    struct unwind_rule special = read_offsets(&go);
    struct go_function function;
    for (size_t i = 0; i < go.function_count && go_function_at(&go, i, &function); i++)
        add_function(builder, &go, &function, special);
    return true;
}

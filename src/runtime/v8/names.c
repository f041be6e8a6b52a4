// Turns the walker's frames into names.
#include "runtime/v8/vm.h"

#include <strings.h>

static struct named_frame *add_name(struct frame_names *names, const char *function, enum frame_kind kind,
                                    enum frame_role role) {
    struct named_frame *frame = &names->frames[MIN(names->count, MAX_INLINE_DEPTH - 1U)];
    names->count = (size_t)(frame - names->frames) + 1;
    *frame = (struct named_frame){.function = function, .kind = kind, .role = role};
    return frame;
}

// Better a frame without a name than another function's.
static void add_unknown(struct frame_names *names) {
    add_name(names, "[unknown JavaScript]", FRAME_JS, ROLE_UNNAMED);
    names->lifetime = NAME_FOR_BATCH;
}

static struct named_frame *add_function(struct frame_names *names, const struct v8_function *function,
                                        enum frame_tier tier, int32_t script_offset) {
    struct named_frame *frame = add_name(names, *function->name ? function->name : "(anonymous)", FRAME_JS, ROLE_CODE);
    frame->file = function->script ? function->script->file : NULL;
    frame->line = v8_function_line(function, script_offset);
    frame->tier = tier;
    return frame;
}

bool v8_read_table_string(const struct process *process, uint64_t table, size_t stride, size_t index, char *text,
                          size_t size) {
    uint64_t address;
    return process_read(process, table + stride * index, &address, sizeof(address)) &&
           process_read_string(process, address, text, size);
}

// The builtin "JsonStringify" behind `stringify` makes it JSON.stringify, and "ArrayPrototypeJoin" Array.join, as in
// V8's own stack traces.
static const char *qualify_builtin(struct vm *vm, const struct v8_function *function) {
    struct v8_vm *v8 = vm->state;
    char builtin[96];
    size_t length = strlen(function->name);
    if (function->builtin < 0 || (size_t)function->builtin >= v8->builtin_count ||
        !v8_read_table_string(vm->process, v8->builtin_table, V8_BUILTIN_ROW_BYTES, (size_t)function->builtin, builtin,
                              sizeof(builtin)) ||
        strlen(builtin) <= length || strcasecmp(builtin + strlen(builtin) - length, function->name) != 0)
        return function->name;
    struct str owner = str_head(str_from(builtin), strlen(builtin) - length);
    str_take_suffix(&owner, "Prototype");
    if (str_is(owner, "Global"))
        return function->name;
    v8->name.length = 0;
    buffer_add_str(&v8->name, str_is(owner, "Json") ? STR("JSON") : owner);
    buffer_printf(&v8->name, ".%s", function->name);
    return buffer_text(&v8->name);
}

static void add_builtin_function(struct vm *vm, struct frame_names *names, const struct v8_function *function) {
    if (*function->name)
        add_name(names, qualify_builtin(vm, function), FRAME_JS, ROLE_RUNTIME);
}

// The interpreter's time is its function's, and the glue between C++ and JavaScript says nothing.
static bool is_plumbing(struct str builtin) {
    static const char *const starts[] = {"Interpreter",
                                         "Baseline",
                                         "CEntry",
                                         "AdaptorWithBuiltinExitFrame",
                                         "JSEntry",
                                         "JSConstructEntry",
                                         "JSRunMicrotasksEntry",
                                         "RunMicrotasksTrampoline"};
    if (!str_take_prefix(&builtin, "Builtins_"))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        if (str_starts_with(builtin, starts[i]))
            return true;
    }
    return str_ends_with(builtin, "Handler");
}

// Returns false for code that merely lacks unwind information, such as hand-written assembly.
static bool add_builtin_code(struct vm *vm, const struct walk_frame *frame, struct frame_names *names) {
    const struct v8_vm *v8 = vm->state;
    uint64_t address = walk_frame_code_address(frame);
    const struct mapping *mapping = process_find_mapping(vm->process, address);
    if (!mapping || !mapping->object)
        return true;
    struct object_frame found[OBJECT_MAX_INLINE_DEPTH];
    const struct object_frame *symbol = &found[object_resolve(mapping->object, address - mapping->bias, found) - 1];
    const char *module = object_info(mapping->object)->name;
    if (mapping->object != v8->object || (!symbol->nameless && !str_starts_with(str_from(symbol->name), "Builtins_"))) {
        add_name(names, symbol->name, FRAME_NATIVE, symbol->nameless ? ROLE_UNNAMED : ROLE_CODE)->module = module;
        return false;
    }
    // A stripped build does not even tell where one builtin ends.
    if (symbol->nameless ? !frame->detail && !frame->is_return : !is_plumbing(str_from(symbol->name)))
        add_name(names, symbol->nameless ? "[V8 builtin]" : symbol->name, FRAME_NATIVE, ROLE_RUNTIME)->module = module;
    return true;
}

static void name_builtin(struct vm *vm, const struct walk_frame *frame, struct frame_names *names) {
    struct v8_vm *v8 = vm->state;
    const struct v8_version *version = v8->build.version;
    if (!add_builtin_code(vm, frame, names) || (!frame->detail && !frame->extra))
        return;
    const struct v8_function *function = v8_function_by_reference(&v8->functions, frame->detail);
    if (!function) {
        add_unknown(names);
        return;
    }
    if (!function->script) {
        add_builtin_function(vm, names, function);
        return;
    }
    // The frame counts from the bytecode's tagged pointer, and -1 stands for the function's entry.
    int64_t offset = (int64_t)frame->extra + 1 - version->bytecode_header_size;
    if (offset < -1 || offset >= function->bytecode_length) {
        add_function(names, function, TIER_NONE, -1);
        return;
    }
    struct v8_position position =
        v8_position_at(buffer_str(&function->positions), version->positions_have_flags, offset);
    add_function(names, function, TIER_INTERPRETED, position.offset);
}

static void add_code(struct vm *vm, const struct v8_code *code, const struct walk_frame *frame,
                     struct frame_names *names) {
    static const enum frame_tier tiers[V8_TIER_COUNT] = {TIER_BASELINE, TIER_MID, TIER_OPTIMIZED};
    const struct v8_vm *v8 = vm->state;
    struct v8_position position = v8_code_position(&v8->functions, code, frame->address, frame->is_return);
    for (size_t depth = 0; depth < MAX_INLINE_DEPTH - 1 && (size_t)position.inlining < code->inlined.count; depth++) {
        const struct v8_inlined_call *inlined = &code->inlined.items[position.inlining];
        if (inlined->function)
            add_function(names, inlined->function, tiers[code->tier], position.offset)->inlined = true;
        else
            add_unknown(names);
        position = inlined->call;
    }
    add_function(names, code->function, tiers[code->tier], position.inlining < 0 ? position.offset : -1);
}

static void name_compiled(struct vm *vm, const struct walk_frame *frame, struct frame_names *names) {
    struct v8_vm *v8 = vm->state;
    struct v8_function *function = v8_function_by_reference(&v8->functions, frame->detail);
    const struct v8_code *code =
        function && function->script ? v8_code_of_frame(&v8->functions, function, frame->address, frame->extra) : NULL;
    if (code) {
        add_code(vm, code, frame, names);
        return;
    }
    names->lifetime = NAME_FOR_BATCH;
    if (frame->variant == V8_FRAME_GUESSED && !frame->is_return)
        return;
    if (!function || frame->variant == V8_FRAME_GUESSED)
        add_unknown(names);
    else if (function->script)
        add_function(names, function, TIER_NONE, -1);
    else
        add_builtin_function(vm, names, function);
}

static void name_regexp(struct v8_vm *v8, uint64_t reference, struct frame_names *names) {
    const uint64_t hash_and_length = 8;
    struct v8_heap *heap = &v8->functions.heap;
    uint64_t string = v8_referent(reference);
    AUTO_FREE char *pattern = reference ? v8_read_name(heap, string) : NULL;
    v8->name.length = 0;
    buffer_add(&v8->name, "RegExp");
    if (pattern && v8_reference(string, v8_word(heap, string, hash_and_length)) == reference)
        buffer_printf(&v8->name, ": %s", pattern);
    names->lifetime = v8->name.length > strlen("RegExp") ? NAME_FOR_GOOD : NAME_FOR_BATCH;
    add_name(names, buffer_text(&v8->name), FRAME_JS, ROLE_CODE);
}

// A stripped build has neither table. Its builtins then lack their owners, and its baseline frames their lines.
static void find_tables(struct v8_vm *v8) {
    const size_t largest_bytecode_table = 768;
    struct object_symbol symbol;
    v8->has_tables = true;
    if (object_find_symbol(v8->object, "_ZN2v88internal12_GLOBAL__N_1L16builtin_metadataE", &symbol)) {
        v8->builtin_table = symbol.address + v8->bias;
        v8->builtin_count = symbol.size / V8_BUILTIN_ROW_BYTES;
    }
    struct buffer *sizes = &v8->functions.bytecode_sizes;
    if (object_find_symbol(v8->object, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE", &symbol) &&
        symbol.size <= largest_bytecode_table &&
        object_read(v8->object, symbol.address, buffer_reserve(sizes, symbol.size), symbol.size))
        sizes->length = symbol.size;
}

bool v8_name_frame(struct vm *vm, const struct walk_frame *frames, size_t count, uint64_t time_ns,
                   struct frame_names *names) {
    (void)count;
    (void)time_ns;
    struct v8_vm *v8 = vm->state;
    if (frames->type != WALK_FRAME_V8 || !v8->build.version)
        return false;
    if (!v8->has_tables)
        find_tables(v8);
    names->lifetime = NAME_FOR_GOOD;
    v8->names_given++;
    if (frames->variant == V8_FRAME_BUILTIN)
        name_builtin(vm, frames, names);
    else if (frames->variant == V8_FRAME_REGEXP)
        name_regexp(v8, frames->detail, names);
    else if (frames->variant == V8_FRAME_STUB)
        add_name(names, "[WebAssembly]", FRAME_JIT, ROLE_CODE);
    else
        name_compiled(vm, frames, names);
    return true;
}

static enum frame_role role_of_function(struct str name) {
    static const struct {
        const char *start;
        enum frame_role role;
    } roles[] = {
        {"Heap::CollectGarbage", ROLE_GC},
        {"Heap::PerformGarbageCollection", ROLE_GC},
        {"Heap::Scavenge", ROLE_GC},
        {"Heap::MarkCompact", ROLE_GC},
        {"Scavenge", ROLE_GC},
        {"MarkCompact", ROLE_GC},
        {"MinorMark", ROLE_GC},
        {"ConcurrentMarking", ROLE_GC},
        {"IncrementalMarking", ROLE_GC},
        {"MarkingVisitor", ROLE_GC},
        {"Sweeper", ROLE_GC},
        {"ArrayBufferSweeper", ROLE_GC},
        {"Evacuat", ROLE_GC},
        {"PageEvacuationJob", ROLE_GC},
        {"PointersUpdatingJob", ROLE_GC},
        {"compiler::", ROLE_COMPILER},
        {"maglev::", ROLE_COMPILER},
        {"baseline::", ROLE_COMPILER},
        {"OptimizingCompile", ROLE_COMPILER},
        {"OptimizedCompilationJob", ROLE_COMPILER},
        {"Compiler::CompileOptimized", ROLE_COMPILER},
        {"Compiler::FinalizeTurbofan", ROLE_COMPILER},
        {"Deoptimizer::", ROLE_COMPILER},
    };
    if (str_starts_with(name, "Builtins_"))
        return ROLE_RUNTIME;
    if (!str_take_prefix(&name, "v8::internal::"))
        return ROLE_CODE;
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        if (str_starts_with(name, roles[i].start))
            return roles[i].role;
    }
    return ROLE_CODE;
}

void v8_classify_native(struct vm *vm, const struct mapping *mapping, struct frame_names *names) {
    const struct v8_vm *v8 = vm->state;
    for (size_t i = 0; mapping->object == v8->object && i < names->count; i++) {
        if (names->frames[i].role == ROLE_CODE)
            names->frames[i].role = role_of_function(str_from(names->frames[i].function));
    }
}

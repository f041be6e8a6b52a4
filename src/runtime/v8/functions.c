#include "runtime/v8/functions.h"

#include "base/hash.h"
#include "codec/file_url.h"

enum {
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_ID = 64,
    DEBUG_INFO_SCRIPT = 24,
    INTERPRETER_DATA_BYTECODE = 8,
    BYTECODE_LENGTH = 8,

    SCOPE_FLAGS = 8,
    SCOPE_LOCAL_COUNT = 24,
    SCOPE_FIXED_END = 32,
    MOST_INLINED_LOCAL_NAMES = 75, // from here on a hash table takes their place

    LONGEST_SOURCE = 64 << 20,
};

// src/objects/scope-info.tq
enum scope_flag {
    SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
    SCOPE_HAS_NAME = 3 << 12,
    SCOPE_HAS_INFERRED_NAME = 1 << 14,
};

void v8_functions_clear(struct v8_functions *functions) {
    MAP_FOR_EACH(entry, &functions->functions) {
        struct v8_function *function = entry->pointer;
        while (function->codes) {
            struct v8_code *code = function->codes;
            function->codes = code->older;
            v8_code_free(code);
        }
        buffer_free(&function->positions);
        free(function->name);
        free(function);
    }
    MAP_FOR_EACH(entry, &functions->scripts) {
        struct v8_script *script = entry->pointer;
        vector_free(&script->line_ends);
        free(script->file);
        free(script);
    }
    map_clear(&functions->functions);
    map_clear(&functions->last_at);
    map_clear(&functions->scripts);
    functions->bytes = 0;
}

void v8_functions_free(struct v8_functions *functions) {
    v8_functions_clear(functions);
    map_free(&functions->functions);
    map_free(&functions->last_at);
    map_free(&functions->scripts);
    buffer_free(&functions->bytecode_sizes);
    v8_heap_free(&functions->heap);
}

struct line_finder {
    u32_vector *ends;
    uint32_t offset;
    uint32_t previous;
};

static void find_line_ends(void *context, const void *characters, size_t count, size_t width) {
    struct line_finder *finder = context;
    for (size_t i = 0; i < count; i++, finder->offset++) {
        uint32_t unit = width == 1 ? ((const uint8_t *)characters)[i] : ((const uint16_t *)characters)[i];
        if (unit == '\n' && finder->previous == '\r')
            vector_last(finder->ends) = finder->offset;
        else if (unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029)
            vector_push(finder->ends, finder->offset);
        finder->previous = unit;
    }
}

// V8 works out a script's lines only when it needs them itself, so they come from the source.
static void load_lines(struct v8_heap *heap, uint64_t object, struct v8_script *script) {
    struct line_finder finder = {.ends = &script->line_ends};
    uint64_t source = v8_word(heap, object, SCRIPT_SOURCE);
    script->first_line = v8_smi(v8_word(heap, object, SCRIPT_LINE_OFFSET));
    script->has_lines = v8_visit_string(heap, source, LONGEST_SOURCE, find_line_ends, &finder) &&
                        finder.offset < LONGEST_SOURCE && source == v8_word(heap, object, SCRIPT_SOURCE);
    if (!script->has_lines)
        vector_free(&script->line_ends);
}

// Returns false if the script changed while it was being read.
static bool find_script(struct v8_functions *functions, uint64_t object, const struct v8_script **found) {
    struct v8_heap *heap = &functions->heap;
    uint64_t id = v8_word(heap, object, SCRIPT_ID);
    uint64_t key = hash_combine(object, id);
    *found = map_get_pointer(&functions->scripts, key);
    if (*found)
        return true;
    struct v8_script *script = xcalloc(1, sizeof(*script));
    uint64_t name_object = v8_word(heap, object, SCRIPT_NAME);
    AUTO_FREE char *name = v8_read_name(heap, name_object);
    load_lines(heap, object, script);
    if (!name_object || name_object != v8_word(heap, object, SCRIPT_NAME) || id != v8_word(heap, object, SCRIPT_ID)) {
        vector_free(&script->line_ends);
        free(script);
        return false;
    }
    AUTO_BUFFER struct buffer path = {0};
    if (name && *name)
        script->file = str_copy(file_url_to_path(str_from(name), &path));
    functions->bytes += sizeof(*script) + script->line_ends.capacity * sizeof(uint32_t);
    map_put_pointer(&functions->scripts, key, script);
    *found = script;
    return true;
}

// Where a function keeps its names and its place in the script.
struct name_slots {
    uint64_t name, inferred_name;
    int32_t start;
};

static struct name_slots read_scope(struct v8_heap *heap, uint64_t scope) {
    struct name_slots slots = {.start = -1};
    bool position_first = heap->version->scope_starts_with_position;
    uint64_t flags = v8_word(heap, scope, SCOPE_FLAGS);
    flags = position_first ? flags : flags >> 32;
    uint64_t locals = (uint32_t)v8_smi(v8_word(heap, scope, SCOPE_LOCAL_COUNT));
    uint64_t offset = SCOPE_FIXED_END + (position_first ? 16 : 0);
    offset += 8 * ((locals < MOST_INLINED_LOCAL_NAMES ? locals : 1) + locals + !!(flags & SCOPE_HAS_CLASS_VARIABLE));
    if (flags & SCOPE_HAS_NAME) {
        slots.name = v8_word(heap, scope, offset);
        offset += 16;
    }
    if (flags & SCOPE_HAS_INFERRED_NAME) {
        slots.inferred_name = v8_word(heap, scope, offset);
        offset += 8;
    }
    slots.start = v8_smi(v8_word(heap, scope, position_first ? SCOPE_FIXED_END : offset));
    return slots;
}

static struct name_slots read_name_slots(struct v8_heap *heap, uint64_t shared) {
    uint64_t holder = v8_word(heap, shared, heap->version->shared_name);
    if (v8_type(heap, holder) == heap->types.scope)
        return read_scope(heap, holder);
    return (struct name_slots){.name = holder, .start = -1};
}

// As V8's own profiler does, it falls back on the name inferred from an assignment. NULL if the strings moved.
static char *read_function_name(struct v8_heap *heap, uint64_t shared, int32_t *start) {
    struct name_slots slots = read_name_slots(heap, shared);
    char *name = v8_read_name(heap, slots.name);
    if (!name || !*name) {
        free(name);
        name = v8_read_name(heap, slots.inferred_name);
    }
    struct name_slots again = read_name_slots(heap, shared);
    if (again.name != slots.name || again.inferred_name != slots.inferred_name || again.start != slots.start) {
        free(name);
        return NULL;
    }
    *start = slots.start;
    return name ? name : xstrdup("");
}

static void load_positions(struct v8_heap *heap, uint64_t shared, struct v8_function *function) {
    uint64_t data = v8_word(heap, shared, heap->version->walk.shared_data);
    if (v8_type(heap, data) == heap->types.code)
        data = v8_word(heap, data, heap->version->walk.code_data);
    if (v8_type(heap, data) == heap->types.interpreter_data)
        data = v8_word(heap, data, INTERPRETER_DATA_BYTECODE);
    if (v8_type(heap, data) != heap->types.bytecode)
        return;
    function->bytecode_length = (uint32_t)v8_smi(v8_word(heap, data, BYTECODE_LENGTH));
    v8_read_byte_array(heap, v8_word(heap, data, heap->version->bytecode_positions), &function->positions);
}

// The reference that the walker would make now, or 0.
static uint64_t current_reference(struct v8_heap *heap, uint64_t shared) {
    const struct v8_layout *layout = &heap->version->walk;
    uint32_t id;
    if (v8_type(heap, shared) != heap->types.shared || !v8_read(heap, shared, layout->shared_id, &id, sizeof(id)))
        return 0;
    uint64_t script_id = 0;
    if (layout->script_id)
        script_id = v8_word(heap, v8_word(heap, shared, layout->shared_script), layout->script_id) >> 32;
    return v8_reference(shared, script_id << 32 | id);
}

static struct v8_function *load_function(struct v8_functions *functions, uint64_t reference) {
    struct v8_heap *heap = &functions->heap;
    uint64_t shared = v8_referent(reference);
    struct v8_function function = {.shared = shared, .builtin = -1};
    uint64_t script = v8_word(heap, shared, heap->version->walk.shared_script);
    if (v8_type(heap, script) == heap->types.debug_info)
        script = v8_word(heap, script, DEBUG_INFO_SCRIPT);
    uint16_t script_type = v8_type(heap, script);
    if (script_type == V8_NO_TYPE ||
        (script_type == heap->types.script && !find_script(functions, script, &function.script)))
        return NULL;
    uint64_t builtin = v8_word(heap, shared, heap->version->shared_builtin);
    if (function.script)
        load_positions(heap, shared, &function);
    else if ((uint32_t)builtin == 0)
        function.builtin = v8_smi(builtin);
    function.name = read_function_name(heap, shared, &function.start);
    if (!function.name || current_reference(heap, shared) != reference) {
        buffer_free(&function.positions);
        free(function.name);
        return NULL;
    }
    struct v8_function *kept = xmalloc(sizeof(*kept));
    *kept = function;
    functions->bytes += sizeof(function) + strlen(function.name) + function.positions.capacity;
    map_put_pointer(&functions->functions, reference, kept);
    map_put_pointer(&functions->last_at, shared, kept);
    return kept;
}

struct v8_function *v8_function_by_reference(struct v8_functions *functions, uint64_t reference) {
    struct v8_function *function = map_get_pointer(&functions->functions, reference);
    if (function || !reference)
        return function;
    bool is_there = current_reference(&functions->heap, v8_referent(reference)) == reference;
    return is_there ? load_function(functions, reference) : NULL;
}

struct v8_function *v8_function_at(struct v8_functions *functions, uint64_t shared) {
    return v8_function_by_reference(functions, current_reference(&functions->heap, shared));
}

struct v8_function *v8_function_last_at(struct v8_functions *functions, uint64_t shared) {
    struct v8_function *function = v8_function_at(functions, shared);
    return function || v8_word(&functions->heap, shared, 0) ? function : map_get_pointer(&functions->last_at, shared);
}

uint32_t v8_function_line(const struct v8_function *function, int32_t script_offset) {
    const struct v8_script *script = function->script;
    if (!script || !script->has_lines || script_offset < 0)
        return 0;
    size_t low = 0;
    for (size_t high = script->line_ends.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (script->line_ends.items[middle] < (uint32_t)script_offset)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = (int64_t)low + 1 + script->first_line;
    return line > 0 ? (uint32_t)line : 0;
}

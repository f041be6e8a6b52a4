// Finds the Code object behind a pc, and copies what is needed to name its frames.
#include "runtime/v8/functions.h"

enum {
    CODE_ALIGNMENT = 64, // of the first instruction
    PAGE_BYTES = 4096,
    LARGEST_CODE = 4 << 20,
    STREAM_CODE = 8,
    STREAM_RELOCATIONS = 16,
    CODE_INSTRUCTION_START = 40,
    CODE_KIND_MASK = 15,
    WRAPPER_SHARED = 8,
    BYTECODE_LENGTH = 8,
    CHECKED_BYTES = 8,
    MOST_INLINED_CALLS = 4096,
};

// A Code object, and the instructions that it describes.
struct code_place {
    uint64_t object;
    uint64_t start;
    uint32_t size;
};

// Instructions follow a header that points at their Code object, which points back at them.
static bool is_code_header(struct v8_heap *heap, const uint64_t *header, uint64_t start, struct code_place *place) {
    uint64_t object = header[STREAM_CODE / 8];
    const uint64_t user_space_end = UINT64_C(1) << 47;
    if (header[0] % 8 != 1 || header[0] >= user_space_end || object >= user_space_end ||
        v8_word(heap, object, CODE_INSTRUCTION_START) != start || v8_type(heap, object) != heap->types.code)
        return false;
    *place = (struct code_place){object, start, (uint32_t)v8_word(heap, object, heap->version->code_size)};
    return true;
}

// Searches backwards for the nearest header.
static bool find_code(struct v8_heap *heap, uint64_t pc, struct code_place *place) {
    uint64_t page[PAGE_BYTES / 8];
    uint64_t page_start = 0;
    for (uint64_t start = pc - pc % CODE_ALIGNMENT; pc - start < LARGEST_CODE; start -= CODE_ALIGNMENT) {
        uint64_t header = start - heap->version->stream_header_size;
        if (header - header % PAGE_BYTES != page_start) {
            page_start = header - header % PAGE_BYTES;
            if (!process_read(heap->process, page_start, page, sizeof(page)))
                return false;
        }
        if (!page_start)
            return false;
        if (is_code_header(heap, &page[header % PAGE_BYTES / 8], start, place))
            return place->size <= LARGEST_CODE && pc - start <= place->size;
    }
    return false;
}

void v8_code_free(struct v8_code *code) {
    buffer_free(&code->instructions);
    buffer_free(&code->positions);
    buffer_free(&code->bytecode);
    buffer_free(&code->relocations);
    buffer_free(&code->safepoints);
    vector_free(&code->deopt_offsets);
    vector_free(&code->inlined);
    free(code);
}

static bool load_baseline(struct v8_functions *functions, uint64_t object, struct v8_code *code) {
    struct v8_heap *heap = &functions->heap;
    if (v8_word(heap, code->function->shared, heap->version->walk.shared_data) != object)
        return false;
    uint64_t bytecode = v8_word(heap, object, heap->version->walk.code_data);
    uint32_t length = (uint32_t)v8_smi(v8_word(heap, bytecode, BYTECODE_LENGTH));
    if (v8_type(heap, bytecode) == heap->types.bytecode && length <= LARGEST_CODE &&
        v8_read(heap, bytecode, heap->version->bytecode_header_size, buffer_reserve(&code->bytecode, length), length))
        code->bytecode.length = length;
    return true;
}

static uint64_t optimised_function(struct v8_heap *heap, uint64_t object) {
    uint64_t data = v8_word(heap, object, heap->version->walk.code_data);
    uint64_t shared = v8_element(heap, data, heap->version->deopt_shared);
    return v8_type(heap, shared) == heap->types.shared ? shared : v8_word(heap, shared, WRAPPER_SHARED);
}

static bool load_optimised(struct v8_functions *functions, uint64_t object, struct v8_code *code) {
    struct v8_heap *heap = &functions->heap;
    if (v8_function_at(functions, optimised_function(heap, object)) != code->function)
        return false;
    uint64_t data = v8_word(heap, object, heap->version->walk.code_data);
    uint64_t literals = v8_element(heap, data, heap->version->deopt_literals);
    uint64_t stream = code->start - heap->version->stream_header_size + 1;
    uint8_t in_code = heap->version->code_relocations;
    v8_read_byte_array(heap, in_code ? v8_word(heap, object, in_code) : v8_word(heap, stream, STREAM_RELOCATIONS),
                       &code->relocations);
    AUTO_BUFFER struct buffer calls = {0};
    v8_read_byte_array(heap, v8_element(heap, data, heap->version->deopt_inlinings), &calls);
    struct {
        uint64_t position;
        int32_t literal; // negative for a call of the function itself
    } call;
    for (size_t i = 0; i < MIN(calls.length / sizeof(call), (size_t)MOST_INLINED_CALLS); i++) {
        memcpy(&call, calls.data + i * sizeof(call), sizeof(call));
        const struct v8_function *function =
            call.literal < 0 ? code->function
                             : v8_function_at(functions, v8_element(heap, literals, (uint64_t)call.literal));
        vector_push(&code->inlined, (struct v8_inlined_call){function, v8_position_unpack(call.position)});
    }
    return data == v8_word(heap, object, heap->version->walk.code_data);
}

// They start the metadata, which follows the instructions, as its size follows theirs.
static void load_safepoints(struct v8_heap *heap, struct code_place place, struct buffer *safepoints) {
    size_t size = v8_word(heap, place.object, heap->version->code_size) >> 32;
    if (size <= LARGEST_CODE &&
        process_read(heap->process, place.start + place.size, buffer_reserve(safepoints, size), size))
        safepoints->length = size;
}

// The entries follow the inlined calls and three counts. Each is three Smis, the bytecode offset first.
static void load_deopt_offsets(struct v8_heap *heap, uint64_t object, u32_vector *offsets) {
    AUTO_VECTOR u64_vector data = {0};
    v8_read_elements(heap, v8_word(heap, object, heap->version->walk.code_data), &data);
    for (size_t i = heap->version->deopt_inlinings + 4U; i < data.count; i += 3)
        vector_push(offsets, (uint32_t)v8_smi(data.items[i]));
}

// Copies the code if it belongs to `function`.
static const struct v8_code *load_code(struct v8_functions *functions, struct code_place place,
                                       struct v8_function *function) {
    struct v8_heap *heap = &functions->heap;
    uint64_t tier = (v8_word(heap, place.object, heap->version->code_flags) & CODE_KIND_MASK) - heap->types.baseline;
    if (tier >= V8_TIER_COUNT)
        return NULL;
    struct v8_code *code = xcalloc(1, sizeof(*code));
    *code = (struct v8_code){.function = function, .tier = (enum v8_tier)tier, .start = place.start};
    size_t size = CHECKED_BYTES + (size_t)place.size;
    v8_read_byte_array(heap, v8_word(heap, place.object, heap->version->code_positions), &code->positions);
    if (tier == V8_TIER_MAGLEV && heap->version->has_maglev) {
        load_safepoints(heap, place, &code->safepoints);
        load_deopt_offsets(heap, place.object, &code->deopt_offsets);
    }
    bool is_whole =
        (tier == V8_TIER_BASELINE ? load_baseline(functions, place.object, code)
                                  : load_optimised(functions, place.object, code)) &&
        process_read(heap->process, place.start - CHECKED_BYTES, buffer_reserve(&code->instructions, size), size) &&
        v8_word(heap, place.object, CODE_INSTRUCTION_START) == place.start;
    if (!is_whole) {
        v8_code_free(code);
        return NULL;
    }
    code->instructions.length = size;
    code->older = function->codes;
    function->codes = code;
    functions->bytes += sizeof(*code) + code->instructions.capacity + code->positions.capacity +
                        code->bytecode.capacity + code->relocations.capacity + code->safepoints.capacity +
                        code->inlined.capacity * sizeof(struct v8_inlined_call);
    return code;
}

static bool holds(const struct v8_code *code, uint64_t pc) {
    return pc - code->start <= code->instructions.length - CHECKED_BYTES;
}

static bool passes_check(const struct v8_code *code, uint64_t pc, uint32_t check) {
    uint64_t bytes;
    if (!holds(code, pc))
        return false;
    memcpy(&bytes, code->instructions.data + (pc - code->start), sizeof(bytes));
    return v8_code_check(bytes) == check;
}

const struct v8_code *v8_code_of_frame(struct v8_functions *functions, struct v8_function *function, uint64_t pc,
                                       uint32_t check) {
    for (const struct v8_code *code = function->codes; code; code = code->older) {
        if (passes_check(code, pc, check))
            return code;
    }
    uint64_t bytes;
    struct code_place place;
    if (!process_read(functions->heap.process, pc - CHECKED_BYTES, &bytes, sizeof(bytes)) ||
        v8_code_check(bytes) != check || !find_code(&functions->heap, pc, &place))
        return NULL;
    const struct v8_code *code = load_code(functions, place, function);
    return code && passes_check(code, pc, check) ? code : NULL;
}

const struct v8_code *v8_load_optimised_code(struct v8_functions *functions, uint64_t pc) {
    struct code_place place;
    if (!find_code(&functions->heap, pc, &place))
        return NULL;
    struct v8_function *function = v8_function_at(functions, optimised_function(&functions->heap, place.object));
    return function ? load_code(functions, place, function) : NULL;
}

const struct v8_code *v8_deoptimised_code(struct v8_functions *functions, const struct v8_function *function,
                                          uint64_t pc) {
    for (const struct v8_code *code = function->codes; code; code = code->older) {
        if (holds(code, pc) && code->tier != V8_TIER_BASELINE)
            return code;
    }
    const struct v8_code *code = v8_load_optimised_code(functions, pc);
    return code && code->function == function ? code : NULL;
}

// Maglev's positions are rough, and in V8 13 absent. But what it keeps for deoptimising a call is exact.
static struct v8_position position_of_maglev_call(const struct v8_version *version, const struct v8_code *code,
                                                  uint64_t return_address) {
    const uint64_t exit_bytes = 4;
    struct v8_safepoint point = v8_maglev_safepoint(buffer_str(&code->safepoints), return_address - code->start);
    if (point.exit < 0)
        return V8_NO_POSITION;
    struct v8_position position =
        v8_deopt_exit_at(buffer_str(&code->relocations), version->modes, (uint64_t)point.exit + exit_bytes).position;
    const struct v8_function *function = v8_code_function(code, position);
    uint32_t offset =
        (size_t)point.entry < code->deopt_offsets.count ? code->deopt_offsets.items[point.entry] : UINT32_MAX;
    if (position.offset >= 0 && function && offset < function->bytecode_length)
        position.offset =
            v8_position_at(buffer_str(&function->positions), version->positions_have_flags, offset).offset;
    return position;
}

struct v8_position v8_code_position(const struct v8_functions *functions, const struct v8_code *code, uint64_t pc,
                                    bool is_return) {
    bool has_flags = functions->heap.version->positions_have_flags;
    struct str positions = buffer_str(&code->positions);
    struct v8_position call = is_return ? position_of_maglev_call(functions->heap.version, code, pc) : V8_NO_POSITION;
    if (call.offset >= 0)
        return call;
    pc -= is_return;
    if (code->tier != V8_TIER_BASELINE)
        return v8_position_at(positions, has_flags, (int64_t)(pc - code->start));
    if (!functions->bytecode_sizes.length || !code->bytecode.length)
        return V8_NO_POSITION;
    int64_t offset = v8_baseline_bytecode_offset(positions, buffer_str(&code->bytecode),
                                                 buffer_str(&functions->bytecode_sizes), pc - code->start);
    return v8_position_at(buffer_str(&code->function->positions), has_flags, offset);
}

const struct v8_function *v8_code_function(const struct v8_code *code, struct v8_position position) {
    if (position.inlining < 0)
        return code->function;
    return (size_t)position.inlining < code->inlined.count ? code->inlined.items[position.inlining].function : NULL;
}

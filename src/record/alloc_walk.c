#include "record/alloc_walk.h"

#include "base/vector.h"
#include "object/object.h"
#include "target/unwind.h"

enum {
    STACK_REACH = 64 << 20,
    RED_ZONE_AND_WINDOW = 4096,
};

struct copy {
    uint64_t address;
    struct str bytes;
};

struct copies {
    const struct process *process;
    struct read_memo *memo;
    VECTOR(struct copy) pieces;
    size_t last_used;
    uint64_t missing_start, missing_end; // the part of the stack that was not copied
};

static bool read_from(const struct copy *piece, uint64_t address, void *buffer, size_t size) {
    uint64_t offset = address - piece->address;
    if (offset > piece->bytes.length || size > piece->bytes.length - offset)
        return false;
    memcpy(buffer, piece->bytes.data + offset, size);
    return true;
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size) {
    struct copies *copies = context;
    const struct copy *stack = &copies->pieces.items[0];
    if (read_from(stack, address, buffer, size))
        return true;
    // A walk meets a runtime's frames in the order in which they were copied.
    for (size_t i = 0; i < copies->pieces.count; i++) {
        size_t index = (copies->last_used + i) % copies->pieces.count;
        if (read_from(&copies->pieces.items[index], address, buffer, size)) {
            copies->last_used = index;
            return true;
        }
    }
    // The live stack has moved on, so it would give wrong frames.
    if (address >= copies->missing_start && address < copies->missing_end)
        return false;
    return read_memo_read(copies->memo, copies->process, address, buffer, size);
}

static void find_code(void *context, uint64_t address, struct walk_code *code) {
    process_find_code(((const struct copies *)context)->process, address, code);
}

// A whole copy of a thread's stack ends at its thread pointer; that of the first thread, near its mapping's end.
static void bound_stack(struct copies *copies, const struct channel_sample *sample) {
    const struct copy *stack = &copies->pieces.items[0];
    uint64_t thread_pointer = sample->registers.thread_pointer;
    copies->missing_start = stack->address - RED_ZONE_AND_WINDOW;
    copies->missing_end = thread_pointer - stack->address < STACK_REACH ? thread_pointer : stack->address + STACK_REACH;
}

enum walk_end alloc_walk(const struct process *process, struct read_memo *memo, const struct channel_sample *sample,
                         struct cursor pieces, struct walk_frame *frames, size_t *count) {
    struct copies copies = {.process = process, .memo = memo};
    for (uint32_t i = 0; i < sample->piece_count; i++) {
        uint64_t address = cursor_u64(&pieces), size = cursor_u64(&pieces);
        struct copy piece = {address, cursor_bytes(&pieces, size)};
        if (pieces.failed)
            break;
        vector_push(&copies.pieces, piece);
        cursor_bytes(&pieces, (8 - size % 8) % 8);
    }
    *count = 0;
    if (!copies.pieces.count)
        return WALK_END_UNREADABLE;
    bound_stack(&copies, sample);
    struct walk_request request = {
        .source = {.context = &copies, .read = read_memory, .find_code = find_code},
        .process = process->walk,
        .registers = sample->registers,
        .tid = (uint32_t)sample->tid,
        .is_late = !sample->has_runtime_state,
    };
    enum walk_end end = walk_stack(&request, frames, WALK_MAX_FRAMES, count);
    vector_free(&copies.pieces);
    return end;
}

static bool is_allocator(const struct process *process, const struct walk_frame *frame) {
    // C++'s `operator new` and `operator new[]`, and the ways into Rust's allocator.
    static const char *const prefixes[] = {"_Znwm", "_Znam", "__rust_", "__rdl_"};
    uint64_t address = walk_frame_code_address(frame);
    const struct mapping *mapping = frame->type == WALK_FRAME_NATIVE ? process_find_mapping(process, address) : NULL;
    if (!mapping || !mapping->object)
        return false;
    if (strcmp(object_info(mapping->object)->name, INJECTED_LIBRARY) == 0)
        return true;
    struct object_symbol function;
    if (!object_function_at(mapping->object, address - mapping->bias, &function) || !function.name)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (str_starts_with(str_from(function.name), prefixes[i]))
            return true;
    }
    return false;
}

size_t alloc_count_own_frames(const struct process *process, const struct channel_sample *sample,
                              const struct walk_frame *frames, size_t count) {
    // An object with a type was made by managed code, and the native frames and stubs above that are the VM's slow
    // path.
    for (size_t i = 0; sample->type[0] && i < count; i++) {
        bool is_stub = frames[i].type == WALK_FRAME_HOTSPOT && frames[i].variant == HOTSPOT_STUB;
        if (frames[i].type != WALK_FRAME_NATIVE && !is_stub)
            return i;
    }
    size_t own = 0;
    while (own < count && is_allocator(process, &frames[own]))
        own++;
    return own;
}

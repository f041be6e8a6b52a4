// Finds the CodeBlob around a pc in HotSpot's code cache (share/memory/heap.cpp, share/code/codeBlob.hpp).
#pragma once

#include "walk/state.h"

#define HOTSPOT_FREE_SEGMENT 0xff
#define HOTSPOT_MAX_HOPS 64

WALK_INLINE bool hotspot_in_code_cache(const struct walk *walk, uint64_t address) {
    return address >= walk->process.layout.hotspot.code_start && address < walk->process.layout.hotspot.code_end;
}

WALK_INLINE bool hotspot_in_interpreter(const struct walk *walk, uint64_t address) {
    const struct hotspot_layout *layout = &walk->process.layout.hotspot;
    return address >= layout->interpreter_start && address < layout->interpreter_end;
}

WALK_INLINE bool hotspot_in_blob(const struct walk *walk, uint64_t address) {
    return address >= walk->state.hotspot.blob.start && address < walk->state.hotspot.blob.end;
}

// The eight bytes at `offset` in the state's buffer.
WALK_INLINE uint64_t hotspot_bytes(const struct walk *walk, uint64_t offset) {
    const uint8_t *bytes = &walk->state.hotspot.bytes[walk_wrapped(offset, HOTSPOT_BYTES_ROOM)];
#ifdef __bpf__
    return *(const uint64_t *)bytes; // the compiler would copy it a byte at a time
#else
    uint64_t value = 0;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
#endif
}

// The address of the blob that holds `address`, which lies in heap number `index`; or 0.
WALK_FUNCTION uint64_t hotspot_blob_in_heap(struct walk *walk, uint64_t index, uint64_t address) {
    WALK_REQUIRE(walk);
    const struct hotspot_layout *layout = &walk->process.layout.hotspot;
    const struct hotspot_code_heap *heap = &layout->heaps[walk_bounded(index, HOTSPOT_MAX_HEAPS)];
    uint64_t segment = (address - heap->start) >> (layout->segment_shift & 31);
    for (int hop = 0; hop < HOTSPOT_MAX_HOPS; hop++) {
        uint8_t back = 0;
        if (!walk_read(walk, heap->segment_map + segment, &back, 1) || back == HOTSPOT_FREE_SEGMENT)
            return 0;
        if (back == 0)
            return heap->start + (segment << (layout->segment_shift & 31)) + layout->block_header_size;
        segment -= back;
    }
    return 0;
}

// Fills the state's `blob` from the header in its buffer.
WALK_INLINE bool hotspot_decode_blob(struct walk *walk, uint64_t start) {
    const struct hotspot_layout *layout = &walk->process.layout.hotspot;
    struct hotspot_blob *blob = &walk->state.hotspot.blob;
    int32_t frame_words = (int32_t)hotspot_bytes(walk, layout->blob.frame_size);
    uint64_t code = hotspot_bytes(walk, layout->blob.code_begin);
    blob->start = start;
    blob->end = start + (uint32_t)hotspot_bytes(walk, layout->blob.size);
    blob->name = hotspot_bytes(walk, layout->blob.name);
    blob->frame_size = frame_words > 0 ? (uint32_t)frame_words * 8 : 0;
    blob->method = 0;
    if ((uint16_t)hotspot_bytes(walk, layout->blob.header_size) != layout->nmethod_size)
        return true;
    if (layout->has_compact_blobs)
        code = start + (uint32_t)code;
    // A prologue is short, so 16 bits hold its length in every version.
    blob->frame_complete = code + (uint64_t)(int16_t)hotspot_bytes(walk, layout->blob.frame_complete);
    blob->method = hotspot_bytes(walk, layout->blob.method);
    blob->compile_id = (uint32_t)hotspot_bytes(walk, layout->blob.compile_id);
    blob->stubs = start + (uint32_t)hotspot_bytes(walk, layout->blob.stub_offset);
    blob->original_pc = (uint32_t)hotspot_bytes(walk, layout->blob.original_pc);
    return blob->method != 0;
}

// Makes the state's `blob` the one that holds `address`.
WALK_FUNCTION int hotspot_find_blob(struct walk *walk, uint64_t address) {
    WALK_REQUIRE(walk);
    if (hotspot_in_blob(walk, address))
        return true;
    const struct hotspot_layout *layout = &walk->process.layout.hotspot;
    uint64_t start = 0;
    for (uint64_t i = 0; i < HOTSPOT_MAX_HEAPS && start == 0; i++) {
        if (address >= layout->heaps[i].start && address < layout->heaps[i].end)
            start = hotspot_blob_in_heap(walk, i, address);
    }
    if (start == 0 || !walk_read(walk, start, walk->state.hotspot.bytes, HOTSPOT_BLOB_HEADER_SIZE))
        return false;
    return hotspot_decode_blob(walk, start) && hotspot_in_blob(walk, address);
}

// Emits a frame of the state's `blob`, an nmethod, whose stack pointer is `sp`.
WALK_FUNCTION int hotspot_emit_compiled(struct walk *walk, uint64_t sp) {
    WALK_REQUIRE(walk);
    const struct hotspot_blob *blob = &walk->state.hotspot.blob;
    uint64_t pc = walk->pc;
    // A deoptimised frame returns to a handler among the nmethod's stubs, and keeps its true pc in a slot.
    if (walk->is_return && pc > blob->stubs) {
        uint64_t original = walk_stack_word(walk, sp + blob->original_pc);
        if (hotspot_in_blob(walk, original))
            pc = original;
    }
    uint64_t place = hotspot_code_place(blob->start - walk->process.layout.hotspot.code_start, pc - blob->start);
    struct walk_frame *frame = walk_emit(walk, WALK_FRAME_HOTSPOT, blob->method, place);
    frame->variant = HOTSPOT_COMPILED;
    frame->extra = blob->compile_id;
    return true;
}

// What the walker knows about a HotSpot process, what it remembers during one walk, and the frames that it emits.
#pragma once

#include <stdint.h>

// A WALK_FRAME_HOTSPOT's `variant`.
enum hotspot_frame_variant {
    HOTSPOT_INTERPRETED,  // address: the Method; detail: a pointer into its bytecode, or 0
    HOTSPOT_COMPILED,     // address: the Method; detail: see hotspot_code_place(); extra: the compile id
    HOTSPOT_STUB,         // address: the pc; detail: the CodeBlob's name
    HOTSPOT_CONTINUATION, // Continuation.enterSpecial, where a virtual thread sits on its carrier
    HOTSPOT_FROZEN,       // stands for frames of a virtual thread that are in the heap and could not be read
};

// An nmethod's distance from the start of the code cache, which is under 2 GB, and a pc's from the nmethod.
static inline uint64_t hotspot_code_place(uint64_t nmethod_offset, uint64_t pc_offset) {
    return nmethod_offset << 32 | (uint32_t)pc_offset;
}

#define HOTSPOT_MAX_HEAPS 3
#define HOTSPOT_MAX_ENTRIES 4
#define HOTSPOT_BLOB_HEADER_SIZE 336 // holds every field named in `blob` below
#define HOTSPOT_CODE_WINDOW 192
#define HOTSPOT_BYTES_ROOM 512

// A CodeHeap is cut into segments. Its map has a byte for each: how far to go back toward the block's first.
struct hotspot_code_heap {
    uint64_t start;
    uint64_t end;
    uint64_t segment_map;
};

// A place where the interpreter builds a frame. Offsets count from the start of the interpreter.
struct hotspot_method_entry {
    uint32_t start;
    uint32_t pop_return;  // `pop rax` takes the return address off the stack, to make room for the locals
    uint32_t push_return; // `push rax; push rbp; mov rbp, rsp`
};

enum hotspot_reference_form {
    HOTSPOT_REFERENCE_PLAIN,
    HOTSPOT_REFERENCE_COMPRESSED,
    HOTSPOT_REFERENCE_COLOURED, // generational ZGC
};

// Where a virtual thread keeps the frames that are not on its carrier's stack. All zero if unknown.
struct hotspot_chunk_layout {
    uint64_t reference_base;
    uint8_t reference_form;
    uint8_t reference_shift;
    uint16_t continuation_tail;
    uint16_t parent, sp, bottom, pc, stack; // in a jdk.internal.vm.StackChunk
};

static inline uint64_t hotspot_decode_reference(const struct hotspot_chunk_layout *layout, uint64_t reference) {
    if (reference == 0 || layout->reference_form == HOTSPOT_REFERENCE_PLAIN)
        return reference;
    if (layout->reference_form == HOTSPOT_REFERENCE_COMPRESSED)
        return layout->reference_base + (reference << (layout->reference_shift & 7));
    // One of bits 12 to 15 is set, and the address lies above it (share/gc/z/zAddress.hpp).
    for (int bit = 12; bit < 16; bit++) {
        if (reference >> bit & 1)
            return reference >> (bit + 1);
    }
    return 0;
}

struct hotspot_layout {
    uint64_t code_start, code_end;
    uint64_t interpreter_start, interpreter_end;
    uint64_t call_stub_return;
    struct hotspot_code_heap heaps[HOTSPOT_MAX_HEAPS];
    struct hotspot_method_entry entries[HOTSPOT_MAX_ENTRIES];
    struct hotspot_chunk_layout chunk;
    struct {
        uint16_t name, size, header_size, frame_size, frame_complete, code_begin; // in every CodeBlob
        uint16_t method, compile_id, stub_offset, original_pc;                    // in an nmethod
    } blob;
    uint16_t nmethod_size;
    uint8_t block_header_size;
    uint8_t segment_shift;
    uint8_t has_compact_blobs; // from JDK 23: header_size and frame_complete have 16 bits, code_begin is an offset
};

struct hotspot_blob {
    uint64_t start, end;
    uint64_t name;
    uint64_t method; // 0 unless it is an nmethod
    uint64_t frame_complete;
    uint64_t stubs;
    uint32_t frame_size; // in bytes, with the return address; 0 if it has no fixed frame
    uint32_t compile_id;
    uint32_t original_pc;
};

// What the instructions after a pc do to the stack: see hotspot_trace().
struct hotspot_trace {
    int32_t depth;   // bytes popped so far
    int32_t highest; // the most that `depth` has been
    int32_t fp_slot; // the depth at which rbp was popped, if `pops_fp`
    uint16_t offset; // of the next instruction
    uint8_t pops_fp;
    uint8_t follows_jumps;
};

enum hotspot_phase {
    HOTSPOT_ON_STACK,
    HOTSPOT_FINDING_CARRIER,
    HOTSPOT_ENTERING_CHUNK,
    HOTSPOT_IN_CHUNK,
};

// Zero when a walk starts.
struct hotspot_state {
    struct hotspot_blob blob; // the last one looked up
    struct hotspot_trace trace;
    uint32_t phase;
    uint64_t java_return; // the return address of the last Java frame, whose caller has its usual sp
    uint64_t scan_end;
    uint64_t continuation_entry;
    uint64_t chunk, chunk_end;
    uint8_t bytes[HOTSPOT_BYTES_ROOM + 8]; // a blob's header, or instructions
};

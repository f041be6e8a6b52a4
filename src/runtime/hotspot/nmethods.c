#include "runtime/hotspot/nmethods.h"

#include "runtime/hotspot/methods.h"

enum {
    MAX_PART_BYTES = 16 << 20,
    CACHE_BYTES = 8 << 20,
    MAX_SCOPES = 1024,
};

// share/code/pcDesc.hpp. Each describes the instructions that end at `pc_offset`.
struct pc_description {
    int32_t pc_offset;
    uint32_t scope;
    uint32_t objects;
    uint32_t flags;
};

struct nmethod {
    uint64_t code_offset; // from the nmethod to its first instruction
    uint64_t prologue_size;
    enum frame_tier tier;
    struct buffer pcs;
    struct buffer scopes;
    struct buffer metadata;
};

const char *jvm_tier_name(uint64_t level) {
    return level < JVM_C2_LEVEL ? "c1" : "c2";
}

static uint64_t field(const uint8_t *header, uint32_t offset, size_t size) {
    struct cursor cursor = cursor_over(header, HOTSPOT_BLOB_HEADER_SIZE);
    cursor_seek(&cursor, offset);
    return cursor_number(&cursor, size);
}

static void copy_part(struct jvm *jvm, uint64_t start, uint64_t end, struct buffer *part) {
    size_t size = end - start;
    if (size <= MAX_PART_BYTES && process_read(jvm->process, start, buffer_reserve(part, size), size))
        part->length = size;
    jvm->nmethod_bytes += part->capacity;
}

static void copy_inner_parts(struct jvm *jvm, uint64_t address, const uint8_t *header, struct nmethod *nmethod) {
    const struct jvm_offsets *offsets = &jvm->offsets;
    uint64_t scopes = field(header, offsets->nmethod_scopes, 8);
    uint64_t pcs = address + field(header, offsets->nmethod_pcs, 4);
    nmethod->code_offset = field(header, jvm->layout.blob.code_begin, 8) - address;
    copy_part(jvm, address + field(header, offsets->nmethod_metadata, 4), scopes, &nmethod->metadata);
    copy_part(jvm, scopes, pcs, &nmethod->scopes);
    copy_part(jvm, pcs, address + field(header, offsets->nmethod_pcs_end, 4), &nmethod->pcs);
}

static void copy_outer_parts(struct jvm *jvm, const uint8_t *header, struct nmethod *nmethod) {
    const struct jvm_offsets *offsets = &jvm->offsets;
    uint64_t immutable = field(header, offsets->nmethod_immutable, 8);
    uint64_t mutable = field(header, offsets->nmethod_mutable, 8);
    uint64_t scopes = immutable + field(header, offsets->nmethod_scopes, 4);
    nmethod->code_offset = field(header, jvm->layout.blob.code_begin, 4);
    copy_part(jvm, mutable + field(header, offsets->nmethod_relocation_size, 4),
              mutable + field(header, offsets->nmethod_mutable_size, 4), &nmethod->metadata);
    copy_part(jvm, immutable + field(header, offsets->nmethod_pcs, 4), scopes, &nmethod->pcs);
    copy_part(jvm, scopes, immutable + field(header, offsets->nmethod_pcs_end, 4), &nmethod->scopes);
}

static const struct nmethod *find_nmethod(struct jvm *jvm, const struct walk_frame *frame) {
    uint64_t place = frame->detail >> 32;
    uint64_t key = hotspot_code_place(place, frame->extra);
    struct nmethod *nmethod = map_get_pointer(&jvm->nmethods, key);
    if (nmethod)
        return nmethod;
    uint64_t address = jvm->layout.code_start + place;
    uint8_t header[HOTSPOT_BLOB_HEADER_SIZE];
    if (!process_read(jvm->process, address, header, sizeof header) ||
        field(header, jvm->layout.blob.compile_id, 4) != frame->extra ||
        field(header, jvm->layout.blob.method, 8) != frame->address)
        return NULL;
    if (jvm->nmethod_bytes > CACHE_BYTES)
        jvm_free_nmethods(jvm);
    nmethod = xcalloc(1, sizeof *nmethod);
    uint64_t level = field(header, jvm->offsets.nmethod_level, 1); // 0 for the wrapper of a native method
    nmethod->tier = level == 0 ? TIER_NONE : level < JVM_C2_LEVEL ? TIER_BASELINE : TIER_OPTIMIZED;
    int16_t prologue_size = (int16_t)field(header, jvm->layout.blob.frame_complete, 2);
    nmethod->prologue_size = (uint64_t)MAX(prologue_size, 0);
    if (jvm->layout.has_compact_blobs)
        copy_outer_parts(jvm, header, nmethod);
    else
        copy_inner_parts(jvm, address, header, nmethod);
    map_put_pointer(&jvm->nmethods, key, nmethod);
    return nmethod;
}

// The innermost scope at `offset` in the code, or 0.
static uint32_t find_scope(const struct nmethod *nmethod, uint64_t offset) {
    const struct pc_description *pcs = (const void *)nmethod->pcs.data;
    size_t count = nmethod->pcs.length / sizeof *pcs;
    if (offset <= nmethod->prologue_size || offset > INT32_MAX)
        return 0;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pcs[middle].pc_offset < (int32_t)offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? pcs[low].scope : 0;
}

// A scope starts with its caller's scope, its method's place among the metadata and its bytecode index
// (share/code/scopeDesc.cpp). The last two count from one. Returns the caller's scope.
static uint32_t name_scope(struct jvm *jvm, const struct nmethod *nmethod, uint32_t scope, uint64_t time_ns,
                           struct named_frame *frame) {
    struct cursor stream = cursor_over(nmethod->scopes.data, nmethod->scopes.length);
    struct cursor metadata = cursor_over(nmethod->metadata.data, nmethod->metadata.length);
    cursor_seek(&stream, scope);
    uint32_t caller = jvm_next_number(jvm, &stream);
    cursor_seek(&metadata, 8 * (uint64_t)(jvm_next_number(jvm, &stream) - 1));
    uint32_t bytecode_index = jvm_next_number(jvm, &stream) - 1;
    const struct java_method *method = jvm_find_method(jvm, cursor_u64(&metadata), time_ns);
    *frame = java_method_frame(method, bytecode_index, nmethod->tier);
    frame->inlined = caller != 0;
    return caller;
}

void jvm_name_compiled(struct jvm *jvm, const struct walk_frame *frame, uint64_t time_ns, struct frame_names *names) {
    const struct nmethod *nmethod = find_nmethod(jvm, frame);
    uint32_t scope = nmethod ? find_scope(nmethod, (uint32_t)frame->detail - nmethod->code_offset) : 0;
    // Of a chain too long to hold, the outermost method takes the last place.
    for (int depth = 0; scope != 0 && depth < MAX_SCOPES; depth++) {
        names->count = MIN(names->count + 1, MAX_INLINE_DEPTH);
        scope = name_scope(jvm, nmethod, scope, time_ns, &names->frames[names->count - 1]);
    }
    if (names->count == 0) {
        const struct java_method *method = jvm_find_method(jvm, frame->address, time_ns);
        names->frames[names->count++] = java_method_frame(method, 0, nmethod ? nmethod->tier : TIER_NONE);
    }
    names->lifetime = nmethod ? NAME_FOR_GOOD : NAME_FOR_BATCH; // compile ids are never reused
}

void jvm_free_nmethods(struct jvm *jvm) {
    MAP_FOR_EACH(entry, &jvm->nmethods) {
        struct nmethod *nmethod = entry->pointer;
        buffer_free(&nmethod->pcs);
        buffer_free(&nmethod->scopes);
        buffer_free(&nmethod->metadata);
        free(nmethod);
    }
    map_free(&jvm->nmethods);
    jvm->nmethod_bytes = 0;
}

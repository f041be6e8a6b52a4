#include "runtime/hotspot/layout.h"

enum {
    MAX_INTERPRETER_SIZE = 4 << 20,
};

static uint16_t need(struct jvm *jvm, const char *names) {
    return (uint16_t)vm_structs_need(&jvm->structs, names);
}

// A field that the walker takes from its copy of a blob's header.
static uint16_t need_in_header(struct jvm *jvm, const char *names) {
    uint16_t offset = need(jvm, names);
    if (offset > HOTSPOT_BLOB_HEADER_SIZE - 8)
        jvm->structs.missing = names;
    return offset;
}

static void describe_blobs(struct jvm *jvm) {
    struct hotspot_layout *layout = &jvm->layout;
    layout->has_compact_blobs = jvm->version >= 23;
    layout->nmethod_size = need(jvm, "nmethod");
    layout->block_header_size = (uint8_t)need(jvm, "HeapBlock");
    layout->blob.name = need_in_header(jvm, "CodeBlob::_name");
    layout->blob.size = need_in_header(jvm, "CodeBlob::_size");
    layout->blob.header_size = need_in_header(jvm, "CodeBlob::_header_size");
    layout->blob.frame_size = need_in_header(jvm, "CodeBlob::_frame_size");
    layout->blob.frame_complete = need_in_header(jvm, "CodeBlob::_frame_complete_offset");
    layout->blob.code_begin = need_in_header(jvm, "CodeBlob::_code_begin|CodeBlob::_code_offset");
    layout->blob.method = need_in_header(jvm, "CompiledMethod::_method|nmethod::_method");
    layout->blob.compile_id = need_in_header(jvm, "nmethod::_compile_id");
    layout->blob.stub_offset = need_in_header(jvm, "nmethod::_stub_offset");
    layout->blob.original_pc = need_in_header(jvm, "nmethod::_orig_pc_offset");
}

static void describe_debug_information(struct jvm *jvm) {
    struct jvm_offsets *offsets = &jvm->offsets;
    offsets->nmethod_level = need_in_header(jvm, "nmethod::_comp_level");
    offsets->nmethod_entry_bci = need_in_header(jvm, "nmethod::_entry_bci");
    offsets->nmethod_pcs = need_in_header(jvm, "nmethod::_scopes_pcs_offset");
    offsets->nmethod_scopes = need_in_header(jvm, "CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset");
    if (!jvm->layout.has_compact_blobs) {
        offsets->nmethod_metadata = need_in_header(jvm, "nmethod::_metadata_offset");
        offsets->nmethod_pcs_end = need_in_header(jvm, "nmethod::_dependencies_offset");
        return;
    }
    offsets->nmethod_pcs_end = need_in_header(jvm, "nmethod::_immutable_data_size");
    offsets->nmethod_immutable = need_in_header(jvm, "nmethod::_immutable_data");
    offsets->nmethod_mutable = need_in_header(jvm, "CodeBlob::_mutable_data");
    offsets->nmethod_mutable_size = need_in_header(jvm, "CodeBlob::_mutable_data_size");
    offsets->nmethod_relocation_size = need_in_header(jvm, "CodeBlob::_relocation_size");
}

void jvm_describe_types(struct jvm *jvm) {
    struct jvm_offsets *offsets = &jvm->offsets;
    need(jvm, "CodeCache::_heaps");
    describe_blobs(jvm);
    describe_debug_information(jvm);
    offsets->method_const = need(jvm, "Method::_constMethod");
    offsets->const_method_size = need(jvm, "ConstMethod");
    offsets->const_pool = need(jvm, "ConstMethod::_constants");
    offsets->const_flags = need(jvm, "ConstMethod::_flags|ConstMethod::_flags._flags");
    offsets->const_code_size = need(jvm, "ConstMethod::_code_size");
    offsets->const_name_index = need(jvm, "ConstMethod::_name_index");
    offsets->pool_size = need(jvm, "ConstantPool");
    offsets->pool_holder = need(jvm, "ConstantPool::_pool_holder");
    offsets->source_index = need(jvm, "ConstantPool::_source_file_name_index|InstanceKlass::_source_file_name_index");
    offsets->klass_name = need(jvm, "Klass::_name");
    offsets->symbol_length = need(jvm, "Symbol::_length");
    offsets->symbol_body = need(jvm, "Symbol::_body");
}

static bool describe_heaps(struct jvm *jvm) {
    uint64_t array = jvm_read_field(jvm, 0, "CodeCache::_heaps", 8);
    uint64_t count = jvm_read_field(jvm, array, "GrowableArrayBase::_len|GenericGrowableArray::_len", 4);
    uint64_t items = jvm_read_field(jvm, array, "GrowableArray<int>::_data", 8);
    for (uint64_t i = 0; i < MIN(count, HOTSPOT_MAX_HEAPS); i++) {
        uint64_t heap = jvm_read_word(jvm, items + 8 * i);
        uint64_t memory = heap + vm_structs_get(&jvm->structs, "CodeHeap::_memory");
        uint64_t segment_map = heap + vm_structs_get(&jvm->structs, "CodeHeap::_segmap");
        jvm->layout.heaps[i] = (struct hotspot_code_heap){
            .start = jvm_read_field(jvm, memory, "VirtualSpace::_low_boundary", 8),
            .end = jvm_read_field(jvm, memory, "VirtualSpace::_high_boundary", 8),
            .segment_map = jvm_read_field(jvm, segment_map, "VirtualSpace::_low_boundary", 8),
        };
        jvm->layout.segment_shift = (uint8_t)jvm_read_field(jvm, heap, "CodeHeap::_log2_segment_size", 4);
    }
    jvm->layout.code_start = jvm_read_field(jvm, 0, "CodeCache::_low_bound", 8);
    jvm->layout.code_end = jvm_read_field(jvm, 0, "CodeCache::_high_bound", 8);
    return count > 0 && jvm->layout.code_end - jvm->layout.code_start <= UINT32_MAX;
}

// The interpreter is a run of codelets. Four of them build frames: for Java and native methods, synchronized or not.
static void find_method_entries(struct jvm *jvm, struct cursor code) {
    static const char pop_return[] = "\x58\x4c\x8d\x74\xcc\xf8";      // pop rax; lea r14, [rsp + 8 * rcx - 8]
    static const char push_return[] = "\x50\x55\x48\x8b\xec\x41\x55"; // push rax; enter; push r13
    uint64_t size_offset = vm_structs_get(&jvm->structs, "InterpreterCodelet::_size");
    for (size_t count = 0; count < HOTSPOT_MAX_ENTRIES && cursor_left(&code);) {
        uint32_t start = (uint32_t)cursor_offset(&code);
        struct cursor header = code;
        cursor_bytes(&header, size_offset);
        struct str codelet = cursor_bytes(&code, cursor_u32(&header));
        if (codelet.length == 0)
            return;
        size_t pop = str_find(codelet, pop_return);
        size_t push = str_find(codelet, push_return);
        if (pop < push && push != STR_NOT_FOUND)
            jvm->layout.entries[count++] =
                (struct hotspot_method_entry){start, start + (uint32_t)pop, start + (uint32_t)push};
    }
}

static bool describe_interpreter(struct jvm *jvm) {
    uint64_t queue = jvm_read_field(jvm, 0, "AbstractInterpreter::_code", 8);
    uint64_t start = jvm_read_field(jvm, queue, "StubQueue::_stub_buffer", 8);
    uint64_t size = jvm_read_field(jvm, queue, "StubQueue::_queue_end", 4);
    // The buffer is trimmed to its contents once the last codelet is written.
    if (size == 0 || size > MAX_INTERPRETER_SIZE || size != jvm_read_field(jvm, queue, "StubQueue::_buffer_limit", 4))
        return false;
    AUTO_FREE char *code = xmalloc(size);
    if (!process_read(jvm->process, start, code, size))
        return false;
    jvm->layout.interpreter_start = start;
    jvm->layout.interpreter_end = start + size;
    find_method_entries(jvm, cursor_over(code, size));
    return true;
}

static void describe_references(struct jvm *jvm) {
    struct hotspot_chunk_layout *chunk = &jvm->layout.chunk;
    if (jvm_flag_is_on(jvm, "-XX:UseCompressedOops")) {
        chunk->reference_form = HOTSPOT_REFERENCE_COMPRESSED;
        chunk->reference_base = jvm_read_field(
            jvm, 0, "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base", 8);
        chunk->reference_shift = (uint8_t)jvm_read_field(
            jvm, 0, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift", 4);
    } else if (jvm_flag_is_on(jvm, "-XX:UseZGC") && (jvm->version >= 24 || jvm_flag_is_on(jvm, "-XX:ZGenerational"))) {
        chunk->reference_form = HOTSPOT_REFERENCE_COLOURED;
    }
}

bool jvm_describe_code(struct jvm *jvm) {
    jvm->layout.call_stub_return = jvm_read_field(jvm, 0, "StubRoutines::_call_stub_return_address", 8);
    if (!jvm->layout.call_stub_return || !describe_interpreter(jvm) || !describe_heaps(jvm))
        return false;
    describe_references(jvm);
    jvm->object_header_size = jvm->version >= 24 && jvm_flag_is_on(jvm, "-XX:UseCompactObjectHeaders") ? 8
                              : jvm_flag_is_on(jvm, "-XX:UseCompressedClassPointers")                  ? 12
                                                                                                       : 16;
    return true;
}

bool jvm_describe_virtual_threads(struct jvm *jvm) {
    struct hotspot_chunk_layout *chunk = &jvm->layout.chunk;
    if (jvm->version < 21 || chunk->stack != 0)
        return false;
    chunk->continuation_tail = (uint16_t)jvm_java_field_offset(jvm, "_ZN28jdk_internal_vm_Continuation12_tail_offsetE");
    chunk->parent = (uint16_t)jvm_java_field_offset(jvm, "_ZN26jdk_internal_vm_StackChunk14_parent_offsetE");
    chunk->sp = (uint16_t)jvm_java_field_offset(jvm, "_ZN26jdk_internal_vm_StackChunk10_sp_offsetE");
    chunk->bottom = (uint16_t)jvm_java_field_offset(jvm, "_ZN26jdk_internal_vm_StackChunk14_bottom_offsetE");
    chunk->pc = (uint16_t)jvm_java_field_offset(jvm, "_ZN26jdk_internal_vm_StackChunk10_pc_offsetE");
    if (chunk->continuation_tail && chunk->parent && chunk->sp && chunk->bottom && chunk->pc)
        chunk->stack = (uint16_t)jvm_java_field_offset(jvm, "_ZN23InstanceStackChunkKlass16_offset_of_stackE");
    return chunk->stack != 0;
}

uint64_t jvm_read_reference(const struct jvm *jvm, uint64_t address) {
    const struct hotspot_chunk_layout *layout = &jvm->layout.chunk;
    size_t size = layout->reference_form == HOTSPOT_REFERENCE_COMPRESSED ? 4 : 8;
    return hotspot_decode_reference(layout, jvm_read_number(jvm, address, size));
}

// One HotSpot VM in one process: where its structures are, and bounded reads of them. Internal to this folder.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "runtime/hotspot/vm_structs.h"
#include "runtime/runtime.h"
#include "walk/process.h"

// Offsets of the fields that naming a frame reads, and sizes of their structures.
struct jvm_offsets {
    uint32_t method_const;
    uint32_t const_method_size, const_pool, const_flags, const_code_size, const_name_index;
    uint32_t pool_size, pool_holder;
    uint32_t source_index; // in the ConstantPool, or in JDK 11 the InstanceKlass
    uint32_t klass_name;
    uint32_t symbol_length, symbol_body;
    uint32_t nmethod_level, nmethod_entry_bci, nmethod_pcs, nmethod_scopes;
    uint32_t nmethod_metadata, nmethod_pcs_end; // before JDK 25, these parts lie inside the nmethod
    uint32_t nmethod_immutable, nmethod_mutable, nmethod_mutable_size, nmethod_relocation_size;
};

struct jvm_stub {
    uint64_t start, end, name;
};

struct jvm {
    const struct process *process;
    struct object *library;
    uint64_t bias;
    uint32_t version; // 11, 17, 21 or 25
    struct vm_structs structs;
    struct jvm_offsets offsets;
    struct hotspot_layout layout;
    uint32_t object_header_size;

    int64_t eager_until_ns;
    uint64_t unloaded_counter; // the address of the VM's count of unloaded classes, or 0
    uint64_t unloaded_count;
    struct map methods;  // by Method *: see methods.h
    struct map nmethods; // by compile id: see nmethods.h
    size_t nmethod_bytes;
    VECTOR(struct jvm_stub) stubs;
    uint64_t newest_stub;
    struct map threads; // JavaThread * by inner tid
    struct jvm_probes *probes;
    struct jvm_pause_counters *pause_counters;
    bool is_being_sampled;
    bool has_event_source; // probes or a log
    struct buffer text;    // for the strings that a hook returns
};

// Each gives 0 for memory that cannot be read.
uint64_t jvm_read_number(const struct jvm *jvm, uint64_t address, size_t size);

static inline uint64_t jvm_read_word(const struct jvm *jvm, uint64_t address) {
    return jvm_read_number(jvm, address, sizeof(uint64_t));
}

// A field of the structure at `base`, or with `base` 0 a static field, by its name in the VM's tables.
uint64_t jvm_read_field(const struct jvm *jvm, uint64_t base, const char *names, size_t size);

// The address of a function or variable that the tables leave out. 0 if libjvm is stripped.
uint64_t jvm_find_symbol(const struct jvm *jvm, const char *name);
// Where Java objects keep a field, from the VM's variable of that name. 0 until the VM has loaded the class.
uint32_t jvm_java_field_offset(const struct jvm *jvm, const char *symbol);

// `name` is as in "-XX:UseZGC".
bool jvm_flag_is_on(const struct jvm *jvm, const char *name);

// The address of the value of one of the counters that jstat shows, or 0.
uint64_t jvm_find_counter(const struct jvm *jvm, const char *name);

// These add to `out`, and say whether they could.
bool jvm_add_symbol(const struct jvm *jvm, uint64_t symbol, struct buffer *out);
bool jvm_add_class_name(const struct jvm *jvm, uint64_t klass, struct buffer *out);

// The next number of a CompressedReadStream.
uint32_t jvm_next_number(const struct jvm *jvm, struct cursor *stream);

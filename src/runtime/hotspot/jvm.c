#include "runtime/hotspot/jvm.h"

#include "codec/java_names.h"
#include "object/object.h"

enum {
    MAX_COUNTER_BYTES = 2 << 20, // the largest PerfDataMemorySize
};

uint64_t jvm_read_number(const struct jvm *jvm, uint64_t address, size_t size) {
    uint64_t value = 0;
    return process_read(jvm->process, address, &value, MIN(size, sizeof value)) ? value : 0;
}

uint64_t jvm_read_field(const struct jvm *jvm, uint64_t base, const char *names, size_t size) {
    uint64_t offset = 0;
    return vm_structs_find(&jvm->structs, names, &offset) ? jvm_read_number(jvm, base + offset, size) : 0;
}

uint64_t jvm_find_symbol(const struct jvm *jvm, const char *name) {
    struct object_symbol symbol;
    return object_find_symbol(jvm->library, name, &symbol) ? jvm->bias + symbol.address : 0;
}

uint32_t jvm_java_field_offset(const struct jvm *jvm, const char *symbol) {
    uint64_t address = jvm_find_symbol(jvm, symbol);
    return address ? (uint16_t)jvm_read_number(jvm, address, sizeof(uint32_t)) : 0;
}

// A number at the offset that the tables give, in bytes that were copied from the VM.
static uint64_t copied_field(const struct jvm *jvm, struct cursor copy, uint64_t base, const char *name, size_t size) {
    cursor_seek(&copy, base + vm_structs_get(&jvm->structs, name));
    return cursor_number(&copy, size);
}

bool jvm_flag_is_on(const struct jvm *jvm, const char *name) {
    return jvm_read_field(jvm, 0, name, 1) != 0;
}

uint64_t jvm_find_counter(const struct jvm *jvm, const char *name) {
    uint64_t start = jvm_read_field(jvm, 0, "PerfMemory::_start", 8);
    size_t size = MIN(jvm_read_field(jvm, 0, "PerfMemory::_top", 8) - start, MAX_COUNTER_BYTES);
    AUTO_FREE char *counters = xmalloc(size + 1);
    if (!start || !process_read(jvm->process, start, counters, size))
        return 0;
    struct cursor copy = cursor_over(counters, size);
    for (uint64_t entry = copied_field(jvm, copy, 0, "PerfDataPrologue::entry_offset", 4); entry < size;) {
        struct cursor text = copy;
        cursor_seek(&text, entry + copied_field(jvm, copy, entry, "PerfDataEntry::name_offset", 4));
        if (str_is(cursor_string(&text), name))
            return start + entry + copied_field(jvm, copy, entry, "PerfDataEntry::data_offset", 4);
        uint64_t length = copied_field(jvm, copy, entry, "PerfDataEntry::entry_length", 4);
        entry += length ? length : size;
    }
    return 0;
}

bool jvm_add_symbol(const struct jvm *jvm, uint64_t symbol, struct buffer *out) {
    size_t length = jvm_read_number(jvm, symbol + jvm->offsets.symbol_length, sizeof(uint16_t));
    char *text = buffer_reserve(out, length);
    // The JVM's UTF-8 has no zero bytes, so one means that this is no Symbol.
    if (!length || !process_read(jvm->process, symbol + jvm->offsets.symbol_body, text, length) ||
        memchr(text, 0, length))
        return false;
    out->length += length;
    return true;
}

bool jvm_add_class_name(const struct jvm *jvm, uint64_t klass, struct buffer *out) {
    AUTO_BUFFER struct buffer internal = {0};
    if (!jvm_add_symbol(jvm, jvm_read_word(jvm, klass + jvm->offsets.klass_name), &internal))
        return false;
    java_add_class_name(out, buffer_str(&internal));
    return true;
}

// UNSIGNED5 (share/utilities/unsigned5.hpp). From JDK 20 it avoids zero bytes, by adding one to each.
uint32_t jvm_next_number(const struct jvm *jvm, struct cursor *stream) {
    const uint32_t first_continuing_byte = 192;
    uint32_t value = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = cursor_u8(stream);
        value += (byte - (jvm->version >= 20)) << shift;
        if (byte < first_continuing_byte)
            break;
    }
    return stream->failed ? 0 : value;
}

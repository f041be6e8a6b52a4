#include "runtime/hotspot/methods.h"

#include "base/units.h"
#include "codec/java_names.h"

enum {
    HAS_LINE_TABLE = 1, // in a ConstMethod's flags
    LONG_LINE_ENTRY = 0xff,
    MAX_LINE_ENTRY_SIZE = 7,
    PAGE_BYTES = 4096,
};

// Unloading a class is noticed sooner, by the VM's counter. Redefining one is not counted.
#define RECHECK_NS (2 * SECOND)
#define LONGEST_TRUST_NS MINUTE

static uint64_t pool_symbol(const struct jvm *jvm, uint64_t pool, uint64_t index_address) {
    uint64_t index = jvm_read_number(jvm, index_address, sizeof(uint16_t));
    return index ? jvm_read_word(jvm, pool + jvm->offsets.pool_size + 8 * index) : 0;
}

static uint64_t holder_of(const struct jvm *jvm, uint64_t pool) {
    return jvm_read_word(jvm, pool + jvm->offsets.pool_holder);
}

static struct java_method_identity read_identity(const struct jvm *jvm, uint64_t address) {
    const struct jvm_offsets *offsets = &jvm->offsets;
    struct java_method_identity identity = {.const_method = jvm_read_word(jvm, address + offsets->method_const)};
    identity.pool = jvm_read_word(jvm, identity.const_method + offsets->const_pool);
    identity.class_symbol = jvm_read_word(jvm, holder_of(jvm, identity.pool) + offsets->klass_name);
    identity.name_symbol = pool_symbol(jvm, identity.pool, identity.const_method + offsets->const_name_index);
    return identity;
}

static uint32_t next_difference(const struct jvm *jvm, struct cursor *table) {
    uint32_t zigzag = jvm_next_number(jvm, table);
    return zigzag >> 1 ^ (0 - (zigzag & 1));
}

// The table follows the bytecode, as differences (CompressedLineNumberReadStream in share/oops/method.cpp).
// Its length is not recorded, and the memory may end right after it, so it is read a page at a time.
static void read_lines(const struct jvm *jvm, struct java_method *method) {
    AUTO_BUFFER struct buffer bytes = {0};
    uint64_t address = method->bytecode + method->bytecode_size;
    struct java_line entry = {0};
    for (size_t offset = 0; method->lines.count <= UINT16_MAX;) {
        size_t more = PAGE_BYTES - (address + bytes.length) % PAGE_BYTES;
        if (bytes.length - offset < MAX_LINE_ENTRY_SIZE &&
            process_read(jvm->process, address + bytes.length, buffer_reserve(&bytes, more), more)) {
            bytes.length += more;
            continue;
        }
        struct cursor table = cursor_over(bytes.data, bytes.length);
        cursor_seek(&table, offset);
        uint32_t first = cursor_u8(&table);
        entry.bytecode_index += first == LONG_LINE_ENTRY ? next_difference(jvm, &table) : first >> 3;
        entry.line += first == LONG_LINE_ENTRY ? next_difference(jvm, &table) : first & 7;
        if (first == 0 || table.failed)
            return;
        vector_push(&method->lines, entry);
        offset = cursor_offset(&table);
    }
}

static uint32_t line_at(const struct java_method *method, uint64_t bytecode_index) {
    const struct java_line *best = NULL;
    VECTOR_FOR_EACH(entry, &method->lines) {
        if (entry->bytecode_index <= bytecode_index && (!best || entry->bytecode_index >= best->bytecode_index))
            best = entry;
    }
    return best ? best->line : 0;
}

static struct java_method *read_method(const struct jvm *jvm, const struct java_method_identity *identity) {
    const struct jvm_offsets *offsets = &jvm->offsets;
    uint64_t holder = holder_of(jvm, identity->pool);
    AUTO_BUFFER struct buffer text = {0};
    if (!jvm_add_class_name(jvm, holder, &text))
        return NULL;
    buffer_add_char(&text, '.');
    if (!jvm_add_symbol(jvm, identity->name_symbol, &text))
        return NULL;
    struct java_method *method = xcalloc(1, sizeof *method);
    method->identity = *identity;
    method->name = str_copy(buffer_str(&text));
    method->package = str_copy(java_package_of(buffer_str(&text)));
    text.length = 0;
    uint64_t source_index = (jvm->version == 11 ? holder : identity->pool) + offsets->source_index;
    if (jvm_add_symbol(jvm, pool_symbol(jvm, identity->pool, source_index), &text))
        method->file = str_copy(buffer_str(&text));
    method->bytecode = identity->const_method + offsets->const_method_size;
    method->bytecode_size = (uint32_t)jvm_read_number(jvm, identity->const_method + offsets->const_code_size, 2);
    if (jvm_read_number(jvm, identity->const_method + offsets->const_flags, 1) & HAS_LINE_TABLE)
        read_lines(jvm, method);
    method->first_line = line_at(method, 0);
    return method;
}

static void free_method(struct java_method *method) {
    if (!method)
        return;
    free(method->name);
    free(method->package);
    free(method->file);
    vector_free(&method->lines);
    free(method);
}

// Where unloading is counted, a method is trusted for twice as long as it has lasted.
int64_t java_method_trusted_until(const struct jvm *jvm, const struct java_method *method) {
    int64_t lasted = jvm->unloaded_counter ? (int64_t)(method->checked_ns - method->found_ns) : 0;
    int64_t trust = MAX(RECHECK_NS, MIN(2 * lasted, LONGEST_TRUST_NS));
    return method->checked_unloaded_count == jvm->unloaded_count ? (int64_t)method->checked_ns + trust : 0;
}

const struct java_method *jvm_find_method(struct jvm *jvm, uint64_t address, uint64_t time_ns) {
    struct java_method *method = map_get_pointer(&jvm->methods, address);
    if (method && (int64_t)time_ns < java_method_trusted_until(jvm, method))
        return method;
    struct java_method_identity identity = read_identity(jvm, address);
    if (!identity.name_symbol || !identity.class_symbol)
        return method; // the process has ended, or the class has just gone
    if (!method || memcmp(&identity, &method->identity, sizeof identity) != 0) {
        free_method(method);
        method = read_method(jvm, &identity);
        map_put_pointer(&jvm->methods, address, method);
    }
    if (method) {
        method->found_ns = method->found_ns ? method->found_ns : time_ns;
        method->checked_ns = time_ns;
        method->checked_unloaded_count = jvm->unloaded_count;
    }
    return method;
}

struct named_frame java_method_frame(const struct java_method *method, uint64_t bytecode_index, enum frame_tier tier) {
    if (!method)
        return (struct named_frame){.function = "[unknown Java method]", .kind = FRAME_JAVA, .role = ROLE_UNNAMED};
    return (struct named_frame){
        .function = method->name,
        .file = method->file,
        .module = method->package,
        .tier = tier,
        .line = bytecode_index < method->bytecode_size ? line_at(method, bytecode_index) : method->first_line,
        .kind = FRAME_JAVA,
    };
}

void jvm_free_methods(struct jvm *jvm) {
    MAP_FOR_EACH(entry, &jvm->methods)
        free_method(entry->pointer);
    map_free(&jvm->methods);
}

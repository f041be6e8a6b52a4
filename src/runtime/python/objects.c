#include "runtime/python/objects.h"

#include "base/utf8.h"

enum {
    MAX_TEXT_LENGTH = 4096,
    MAX_BYTES_SIZE = 4 << 20,
    MAX_ATTRIBUTES = 64,
    // Offsets after the object header, the same in every version.
    TEXT_LENGTH = 0,
    TEXT_STATE = 16,
    BYTES_SIZE = 0,
    BYTES_DATA = 16,
    DICT_KEYS = 16,
    DICT_VALUES = 24,
    TYPE_DICT_OFFSET = 272,
    // Bits of PyASCIIObject.state, from its `kind` on.
    STATE_KIND = 7,
    STATE_COMPACT = 8,
    STATE_ASCII = 16,
    // os.fsdecode() keeps a byte that is not UTF-8 as this plus the byte.
    ESCAPED_BYTES = 0xdc00,
};

uint64_t python_read_pointer(const struct python_image *image, uint64_t address) {
    uint64_t value;
    return process_read(image->process, address, &value, sizeof value) ? value : 0;
}

bool python_read_text(const struct python_image *image, uint64_t object, struct buffer *text) {
    const struct python_offsets *offsets = &image->offsets;
    uint64_t fields[TEXT_STATE / 8 + 1];
    if (!process_read(image->process, object + offsets->header_size, fields, sizeof fields))
        return false;
    uint32_t state = (uint32_t)fields[TEXT_STATE / 8] >> offsets->text_kind_shift;
    size_t width = state & STATE_KIND;
    size_t length = MIN(fields[TEXT_LENGTH / 8], MAX_TEXT_LENGTH);
    uint64_t data = object + (state & STATE_ASCII ? offsets->text_ascii_size : offsets->text_compact_size);
    if (!(state & STATE_COMPACT)) // an instance of a subclass
        data = python_read_pointer(image, object + offsets->text_compact_size);
    uint8_t units[MAX_TEXT_LENGTH * 4];
    if ((width != 1 && width != 2 && width != 4) ||
        (length > 0 && !process_read(image->process, data, units, length * width)))
        return false;
    for (size_t i = 0; i < length; i++) {
        uint32_t code_point = 0;
        memcpy(&code_point, units + i * width, width);
        utf8_encode(text, code_point >> 8 == ESCAPED_BYTES >> 8 ? code_point & 0xff : code_point);
    }
    return true;
}

bool python_read_bytes(const struct python_image *image, uint64_t object, struct buffer *bytes) {
    uint64_t size;
    uint64_t fields = object + image->offsets.header_size;
    if (!process_read(image->process, fields + BYTES_SIZE, &size, sizeof size) || size > MAX_BYTES_SIZE ||
        (size > 0 && !process_read(image->process, fields + BYTES_DATA, buffer_reserve(bytes, size), size)))
        return false;
    bytes->length += size;
    return true;
}

// The entries of a PyDictKeysObject, which follow its header and its hash table. Each ends with a key and a value.
struct entries {
    uint64_t address, count, size;
};

static struct entries find_entries(const struct python_image *image, uint64_t keys) {
    if (image->version.minor >= 11) {
        struct {
            uint64_t references;
            uint8_t log2_size, log2_table_size, kind;
            uint32_t version;
            uint64_t usable, count;
        } header;
        if (!process_read(image->process, keys, &header, sizeof header) || header.log2_table_size > 32)
            return (struct entries){0};
        return (struct entries){keys + sizeof header + (UINT64_C(1) << header.log2_table_size), header.count,
                                header.kind == 0 ? 24 : 16};
    }
    struct {
        uint64_t references, size, lookup, usable, count;
    } header;
    if (!process_read(image->process, keys, &header, sizeof header) || header.size > UINT16_MAX)
        return (struct entries){0};
    return (struct entries){keys + sizeof header + header.size * (header.size <= UINT8_MAX ? 1 : 2), header.count, 24};
}

// `values` is 0 unless the keys are shared between instances.
static uint64_t look_up(const struct python_image *image, uint64_t keys, uint64_t values, const char *name) {
    struct entries entries = find_entries(image, keys);
    uint64_t values_header = image->version.minor >= 13 ? 8 : 0;
    AUTO_BUFFER struct buffer key = {0};
    for (uint64_t i = 0; i < MIN(entries.count, MAX_ATTRIBUTES); i++) {
        uint64_t end = entries.address + (i + 1) * entries.size;
        key.length = 0;
        if (python_read_text(image, python_read_pointer(image, end - 16), &key) && str_is(buffer_str(&key), name))
            return python_read_pointer(image, values ? values + values_header + 8 * i : end - 8);
    }
    return 0;
}

// From 3.11 an instance starts with bare values, and gets a dict only when someone asks for it. Pointers to them lie
// before the object; from 3.13 the values themselves follow it.
uint64_t python_read_attribute(const struct python_image *image, uint64_t object, const char *name) {
    const struct python_offsets *offsets = &image->offsets;
    unsigned minor = image->version.minor;
    uint64_t type = python_read_pointer(image, object + offsets->header_size - 8);
    uint64_t dict_place = object - (image->offsets.is_free_threaded ? 8 : 24);
    if (minor <= 10)
        dict_place = object + python_read_pointer(image, type + offsets->header_size + TYPE_DICT_OFFSET);
    uint64_t dict = python_read_pointer(image, dict_place);
    if (dict != 0 && dict % 2 == 0) {
        uint64_t fields = dict + offsets->header_size;
        return look_up(image, python_read_pointer(image, fields + DICT_KEYS),
                       python_read_pointer(image, fields + DICT_VALUES), name);
    }
    uint64_t values = object + offsets->header_size;
    if (minor <= 12)
        values = minor == 12 ? dict + 1 : python_read_pointer(image, object - 32);
    return minor <= 10 ? 0 : look_up(image, python_read_pointer(image, type + offsets->type_cached_keys), values, name);
}

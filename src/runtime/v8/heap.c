#include "runtime/v8/heap.h"

#include "base/utf8.h"

enum {
    MAP_INSTANCE_TYPE = 12,
    ARRAY_LENGTH = 8,
    ARRAY_DATA = 16,
    STRING_DATA = 16,

    // The bits of a string's instance type.
    STRING_SHAPE = 7,
    STRING_ONE_BYTE = 8,
    STRING_UNCACHED = 16,

    MOST_MAPS = 4096,
    LARGEST_BYTE_ARRAY = 8 << 20,
    LONGEST_NAME = 1024,
    MOST_STRING_PIECES = 1 << 16,
    PIECE_BYTES = 1 << 15,
};

enum string_shape {
    STRING_SEQUENTIAL = 0,
    STRING_CONS = 1,
    STRING_EXTERNAL = 2,
    STRING_SLICED = 3,
    STRING_THIN = 5,
};

void v8_heap_free(struct v8_heap *heap) {
    map_free(&heap->type_of_map);
}

bool v8_read(const struct v8_heap *heap, uint64_t object, uint64_t offset, void *buffer, size_t size) {
    return object % 8 == 1 && process_read(heap->process, object - 1 + offset, buffer, size);
}

uint64_t v8_word(const struct v8_heap *heap, uint64_t object, uint64_t offset) {
    uint64_t word;
    return v8_read(heap, object, offset, &word, sizeof(word)) ? word : 0;
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index) {
    const uint64_t weak_bit = 2;
    if (index >= (uint32_t)v8_smi(v8_word(heap, array, ARRAY_LENGTH)))
        return 0;
    return v8_word(heap, array, ARRAY_DATA + 8 * index) & ~weak_bit;
}

uint16_t v8_type(struct v8_heap *heap, uint64_t object) {
    uint64_t map = v8_word(heap, object, 0);
    // The collector leaves the untagged address of the new copy here, and the rest of the old copy intact.
    if (map && map % 8 == 0)
        map = v8_word(heap, map + 1, 0);
    const uint64_t *known = map_find(&heap->type_of_map, map);
    if (known)
        return (uint16_t)*known;
    uint16_t type;
    if (!v8_read(heap, map, MAP_INSTANCE_TYPE, &type, sizeof(type)))
        return V8_NO_TYPE;
    if (heap->type_of_map.count >= MOST_MAPS)
        map_clear(&heap->type_of_map);
    map_put(&heap->type_of_map, map, type);
    return type;
}

bool v8_read_byte_array(const struct v8_heap *heap, uint64_t array, struct buffer *bytes) {
    bytes->length = 0;
    uint32_t length = (uint32_t)v8_smi(v8_word(heap, array, ARRAY_LENGTH));
    if (length > LARGEST_BYTE_ARRAY || !v8_read(heap, array, ARRAY_DATA, buffer_reserve(bytes, length), length))
        return false;
    bytes->length = length;
    return true;
}

void v8_read_elements(const struct v8_heap *heap, uint64_t array, u64_vector *elements) {
    size_t count = (uint32_t)v8_smi(v8_word(heap, array, ARRAY_LENGTH));
    vector_resize(elements, count <= LARGEST_BYTE_ARRAY / 8 ? count : 0);
    if (elements->count && !v8_read(heap, array, ARRAY_DATA, elements->items, 8 * count))
        elements->count = 0;
}

struct string_header {
    uint64_t map;
    uint32_t hash, length;
    uint64_t first, second;
};

// Characters of a string that are still to be visited.
struct piece {
    uint64_t string;
    uint64_t start, count;
};

struct string_walk {
    struct v8_heap *heap;
    v8_text_visitor *visit;
    void *context;
    VECTOR(struct piece) pending;
};

static bool visit_characters(const struct string_walk *walk, uint64_t address, struct piece piece, size_t width) {
    uint16_t characters[PIECE_BYTES / 2];
    for (uint64_t done = 0; done < piece.count;) {
        size_t count = MIN(piece.count - done, PIECE_BYTES / width);
        if (!process_read(walk->heap->process, address + (piece.start + done) * width, characters, count * width))
            return false;
        walk->visit(walk->context, characters, count, width);
        done += count;
    }
    return true;
}

static void push_piece(struct string_walk *walk, uint64_t string, uint64_t start, uint64_t count) {
    if (count)
        vector_push(&walk->pending, (struct piece){string, start, count});
}

static void push_halves(struct string_walk *walk, const struct string_header *cons, struct piece piece) {
    uint64_t first_length = v8_word(walk->heap, cons->first, offsetof(struct string_header, hash)) >> 32;
    uint64_t in_first = piece.start < first_length ? MIN(piece.count, first_length - piece.start) : 0;
    push_piece(walk, cons->second, piece.start + in_first - first_length, piece.count - in_first);
    push_piece(walk, cons->first, piece.start, in_first);
}

static bool visit_piece(struct string_walk *walk, struct piece piece) {
    struct string_header header = {0};
    uint16_t type = v8_type(walk->heap, piece.string);
    bool is_flat = (type & STRING_SHAPE) == STRING_SEQUENTIAL;
    size_t header_size = is_flat ? STRING_DATA : (type & STRING_SHAPE) == STRING_THIN ? 24 : sizeof(header);
    if (type >= V8_FIRST_NON_STRING_TYPE || !v8_read(walk->heap, piece.string, 0, &header, header_size) ||
        piece.start + piece.count > header.length)
        return false;
    size_t width = type & STRING_ONE_BYTE ? 1 : 2;
    switch (type & STRING_SHAPE) {
    case STRING_SEQUENTIAL:
        return visit_characters(walk, piece.string - 1 + STRING_DATA, piece, width);
    case STRING_EXTERNAL:
        return !(type & STRING_UNCACHED) && visit_characters(walk, header.second, piece, width);
    case STRING_CONS:
        push_halves(walk, &header, piece);
        return true;
    case STRING_SLICED:
        push_piece(walk, header.first, piece.start + (uint32_t)v8_smi(header.second), piece.count);
        return true;
    case STRING_THIN:
        push_piece(walk, header.first, piece.start, piece.count);
        return true;
    default:
        return false;
    }
}

bool v8_visit_string(struct v8_heap *heap, uint64_t string, size_t limit, v8_text_visitor *visit, void *context) {
    struct string_walk walk = {.heap = heap, .visit = visit, .context = context};
    uint64_t length = v8_word(heap, string, offsetof(struct string_header, hash)) >> 32;
    bool is_whole = visit_piece(&walk, (struct piece){string, 0, MIN(length, limit)});
    for (size_t pieces = 0; is_whole && walk.pending.count; pieces++)
        is_whole = pieces < MOST_STRING_PIECES && visit_piece(&walk, vector_pop(&walk.pending));
    vector_free(&walk.pending);
    return is_whole;
}

struct name_reader {
    struct buffer text;
    uint32_t high_surrogate;
};

static void add_characters(void *context, const void *characters, size_t count, size_t width) {
    struct name_reader *reader = context;
    for (size_t i = 0; i < count; i++) {
        uint32_t unit = width == 1 ? ((const uint8_t *)characters)[i] : ((const uint16_t *)characters)[i];
        uint32_t high = TAKE_LEAVING(reader->high_surrogate, 0);
        if ((unit & 0xfc00) == 0xd800)
            reader->high_surrogate = unit;
        else if ((unit & 0xfc00) == 0xdc00 && high)
            utf8_encode(&reader->text, 0x10000 + ((high & 0x3ff) << 10) + (unit & 0x3ff));
        else
            utf8_encode(&reader->text, unit ? unit : 0xfffd);
    }
}

char *v8_read_name(struct v8_heap *heap, uint64_t string) {
    struct name_reader reader = {0};
    bool is_whole = v8_visit_string(heap, string, LONGEST_NAME, add_characters, &reader);
    char *name = is_whole ? str_copy(buffer_str(&reader.text)) : NULL;
    buffer_free(&reader.text);
    return name;
}

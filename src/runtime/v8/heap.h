// Reads objects in a running V8's heap. They may move or die at any moment, so every read is bounded and may fail.
// An "object" is a tagged pointer; 0 stands for none.
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"
#include "runtime/process.h"
#include "runtime/v8/versions.h"

struct v8_heap {
    const struct process *process;
    const struct v8_version *version;
    struct v8_types types;
    struct map type_of_map;
};

enum {
    V8_NO_TYPE = UINT16_MAX,
    V8_FIRST_NON_STRING_TYPE = 128,
};

void v8_heap_free(struct v8_heap *heap);

bool v8_read(const struct v8_heap *heap, uint64_t object, uint64_t offset, void *buffer, size_t size);
// 0 if it cannot be read.
uint64_t v8_word(const struct v8_heap *heap, uint64_t object, uint64_t offset);
// An element of an array of words, as a strong reference. 0 if there is none.
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index);
// The instance type, or V8_NO_TYPE.
uint16_t v8_type(struct v8_heap *heap, uint64_t object);

static inline int32_t v8_smi(uint64_t word) {
    return (int32_t)(word >> 32);
}

// Replaces `bytes` with the contents of a byte array; it is left empty on failure.
bool v8_read_byte_array(const struct v8_heap *heap, uint64_t array, struct buffer *bytes);

// The same for an array of words.
void v8_read_elements(const struct v8_heap *heap, uint64_t array, u64_vector *elements);

// Gives a string's characters to `visit` a piece at a time, `width` bytes each, stopping after `limit` of them.
typedef void v8_text_visitor(void *context, const void *characters, size_t count, size_t width);
bool v8_visit_string(struct v8_heap *heap, uint64_t string, size_t limit, v8_text_visitor *visit, void *context);

// The start of a string as UTF-8, which the caller frees, or NULL.
char *v8_read_name(struct v8_heap *heap, uint64_t string);

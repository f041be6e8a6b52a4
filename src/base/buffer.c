#include "base/buffer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"

enum {
    STREAM_BLOCK_BYTES = 128 << 10
};

struct buffer buffer_streaming_to(int descriptor) {
    return (struct buffer){.streams = true, .descriptor = descriptor};
}

static void drain(struct buffer *buffer) {
    if (!buffer->write_error)
        buffer->write_error = write_fully(buffer->descriptor, buffer->data, buffer->length);
    buffer->length = 0;
}

struct error *buffer_flush(struct buffer *buffer) {
    if (buffer->streams)
        drain(buffer);
    return buffer->write_error ? error_errno(buffer->write_error, "cannot write") : NULL;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_make_room(struct buffer *buffer, size_t size) {
    if (buffer->streams)
        drain(buffer);
    if (buffer->capacity - buffer->length > size)
        return;
    size_t least = buffer->streams ? STREAM_BLOCK_BYTES : 128;
    buffer->capacity = MAX(MAX(buffer->capacity * 2, least), buffer->length + size + 1);
    buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value) {
    size_t length = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        length++;
    char *digits = buffer_reserve(buffer, length);
    buffer->length += length;
    for (; length; value /= 10)
        digits[--length] = (char)('0' + value % 10);
}

void buffer_add_real(struct buffer *buffer, long double value) {
    uint64_t whole = 0;
    if (real_is_whole(value, &whole)) {
        buffer_add_decimal(buffer, whole);
        return;
    }
    if (!isfinite(value)) {
        buffer_add_char(buffer, '0');
        return;
    }
    int whole_digits = (int)floorl(log10l(fabsl(value))) + 1;
    int decimals = MIN(MAX(15 - whole_digits, 0), 40);
    buffer_printf(buffer, "%.*Lf", decimals, value);
    if (!decimals)
        return;
    while (buffer->data[buffer->length - 1] == '0')
        buffer->length--;
    buffer->length -= buffer->data[buffer->length - 1] == '.';
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    for (size_t wanted = 64;;) {
        char *room = buffer_reserve(buffer, wanted);
        size_t room_size = buffer->capacity - buffer->length;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(room, room_size, format, arguments);
        va_end(arguments);
        wanted = (size_t)MAX(length, 0);
        if (wanted < room_size) {
            buffer->length += wanted;
            return;
        }
    }
}

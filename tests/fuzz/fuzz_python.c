// The readers of CPython's line tables, source files and objects, on arbitrary bytes.
#include "runtime/python/lines.h"
#include "runtime/python/objects.h"
#include "runtime/python/scopes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is all of the process's memory, over and over.
static bool read_input(const struct process *process, uint64_t address, void *buffer, size_t size) {
    const struct str *input = process->read_context;
    size_t offset = address % input->length;
    if (size > input->length - offset)
        return false;
    memcpy(buffer, input->data + offset, size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    struct str input = {(const char *)data + 1, size - 1};
    struct process process = {.read_override = read_input, .read_context = &input};
    struct python_image image = {
        .process = &process,
        .version = {.major = 3, .minor = 8 + data[0] % 8U},
        .offsets = {.header_size = 16, .text_ascii_size = 40, .text_compact_size = 56, .text_kind_shift = 2},
    };
    AUTO_BUFFER struct buffer out = {0};
    python_line_at(image.version.minor, input, 1, data[0]);
    python_add_scopes(input, STR("f"), data[0] / 8, &out);
    python_add_scopes(input, STR("<lambda>"), data[0] / 8, &out);
    python_read_bytes(&image, 0, &out);
    python_read_text(&image, python_read_attribute(&image, 32, "_name"), &out);
    return 0;
}

// The readers of CPython's own offsets, line tables, source files, objects, code and threads, on arbitrary bytes.
#include "runtime/python/codes.h"
#include "runtime/python/lines.h"
#include "runtime/python/objects.h"
#include "runtime/python/scopes.h"
#include "runtime/python/threads.h"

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

// The frame is the one that the walker would emit for a code object at `address`.
static void name_code(const struct python_image *image, uint64_t address, uint32_t instruction) {
    static struct frame_names names;
    const struct python_layout *layout = &image->offsets.walk;
    uint32_t first_line = (uint32_t)python_read_pointer(image, address + layout->code_first_line);
    struct walk_frame frame = {
        .address = address,
        .detail = python_code_stamp(python_read_pointer(image, address + layout->code_file),
                                    python_read_pointer(image, address + layout->code_lines), first_line),
        .extra = instruction,
        .variant = python_name_mark(python_read_pointer(image, address + layout->code_name), first_line),
        .type = WALK_FRAME_PYTHON,
    };
    struct python_codes codes = {0};
    python_name_frame(&codes, image, &frame, 1, 0, &names);
    python_codes_free(&codes);
}

static void read_interpreter(struct python_image image, struct str input) {
    uint64_t runtime[PYTHON_DEBUG_WORDS] = {0};
    memcpy(runtime, input.data, MIN(input.length, sizeof runtime));
    if (!python_find_offsets(image.version.minor, runtime, &image.offsets))
        return;
    // Older versions look for the source file, which is no part of the input.
    if (image.version.minor >= 11)
        name_code(&image, 8, (uint8_t)input.data[0]);
    char name[64];
    struct python_threads threads = {0};
    python_thread_name(&threads, &image, 1, name, sizeof name);
    python_threads_free(&threads);
    python_learn_thread_slots(&image, &image.offsets.walk);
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
    read_interpreter(image, input);
    return 0;
}

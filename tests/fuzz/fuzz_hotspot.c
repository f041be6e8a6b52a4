// The readers of a JVM's log, methods, line tables and debug information, on arbitrary bytes.
#include "runtime/hotspot/event_log.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/nmethods.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is all of the process's memory, over and over.
static bool read_input(const struct process *process, uint64_t address, void *buffer, size_t size) {
    const struct str *input = process->read_context;
    if (size > 2 * (size_t)4096)
        return false;
    for (size_t i = 0; i < size; i++)
        ((char *)buffer)[i] = input->data[(address + i) % input->length];
    return true;
}

static void measure_event(void *context, const struct runtime_event *event) {
    for (size_t i = 0; i < event->field_count; i++)
        *(size_t *)context += str_from(event->fields[i].text).length;
}

static void read_as_log(struct str input) {
    size_t length = 0;
    struct runtime_recording recording = {.sink = {.context = &length, .event = measure_event}};
    struct jvm_log log = {.descriptor = -1, .version = 17};
    while (input.length)
        jvm_log_parse_line(&log, &recording, str_take_until(&input, '\n'));
    jvm_log_close(&log);
}

static void read_as_memory(struct str input) {
    static struct frame_names names;
    struct process process = {.read_override = read_input, .read_context = &input};
    struct cursor header = cursor_over(input.data, input.length);
    struct walk_frame frame = {.address = cursor_u64(&header), .detail = 40, .extra = cursor_u32(&header)};
    struct jvm jvm = {
        .process = &process,
        .version = input.length % 2 ? 11 : 25,
        .layout = {.blob = {.compile_id = 8, .frame_complete = 12, .code_begin = 16},
                   .has_compact_blobs = input.length % 2 == 0},
        .offsets = {.const_method_size = 56,
                    .const_pool = 8,
                    .const_flags = 1,
                    .const_code_size = 2,
                    .symbol_body = 2,
                    .nmethod_pcs = 24,
                    .nmethod_pcs_end = 28,
                    .nmethod_scopes = 32,
                    .nmethod_metadata = 40,
                    .nmethod_mutable_size = 44},
    };
    names.count = 0;
    jvm_name_compiled(&jvm, &frame, 0, &names);
    jvm_free_nmethods(&jvm);
    jvm_free_methods(&jvm);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct str input = {(const char *)data, size};
    read_as_log(input);
    if (size > 0)
        read_as_memory(input);
    return 0;
}

// The readers of V8's tables, heap and logs, on arbitrary bytes.
#include "runtime/v8/functions.h"
#include "runtime/v8/logs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    PAGE_BYTES = 4096,
    MEMORY_BYTES = 4 * PAGE_BYTES
};

// The input, over and over, is the start of the process's memory. Code is looked for in whole pages, and not the first.
static bool read_input(const struct process *process, uint64_t address, void *buffer, size_t size) {
    const struct str *input = process->read_context;
    if (!input->length || address > MEMORY_BYTES || size > MEMORY_BYTES - address)
        return false;
    for (size_t done = 0; done < size;) {
        struct str piece = str_head(str_skip(*input, (address + done) % input->length), size - done);
        memcpy((char *)buffer + done, piece.data, piece.length);
        done += piece.length;
    }
    return true;
}

static void place_in_code(const struct v8_functions *functions, const struct v8_code *code, uint64_t pc) {
    for (int is_return = 0; code && is_return <= 1; is_return++)
        v8_code_function(code, v8_code_position(functions, code, pc, is_return));
}

static void read_heap(struct str input, const struct v8_version *version) {
    struct process process = {.read_override = read_input, .read_context = &input};
    struct v8_types types = {128, 129, 130, 131, 132, 133, 134, 10};
    struct v8_functions functions = {.heap = {.process = &process, .version = version, .types = types}};
    buffer_add_str(&functions.bytecode_sizes, str_head(input, 96));
    uint64_t pc = PAGE_BYTES + input.length - 16, before_pc = 0;
    process_read(&process, pc - sizeof(before_pc), &before_pc, sizeof(before_pc));
    for (uint64_t object = 1; object < MIN(input.length, 256U); object += 8) {
        free(v8_read_name(&functions.heap, object));
        struct v8_function *function = v8_function_at(&functions, object);
        if (!function)
            continue;
        v8_function_line(function, (int32_t)object);
        place_in_code(&functions, v8_code_of_frame(&functions, function, pc, v8_code_check(before_pc)), pc);
    }
    place_in_code(&functions, v8_load_optimised_code(&functions, pc), pc);
    v8_functions_free(&functions);
}

static void read_tables(struct str input, const struct v8_version *version) {
    v8_position_at(input, version->positions_have_flags, 1000);
    v8_baseline_bytecode_offset(input, str_skip(input, 8), str_skip(input, 16), 1000);
    v8_maglev_safepoint(input, 7);
    v8_deopt_exit_at(input, version->modes, 1000);
}

static void take_event(void *context, const struct runtime_event *event) {
    for (size_t i = 0; i < event->field_count; i++)
        *(size_t *)context += str_from(event->fields[i].text).length;
}

static void take_sample(void *context, const struct runtime_sample *sample) {
    *(size_t *)context += strlen(sample->named[0].function) + strlen(sample->named[sample->named_count - 1].function);
}

static void read_log(struct str input, void (*read)(struct v8_log *log, struct str record)) {
    size_t characters = 0;
    struct runtime_recording recording = {.sink = {.context = &characters, .event = take_event, .sample = take_sample}};
    struct v8_log log = {.recording = &recording};
    while (input.length) {
        struct str line = str_take_until(&input, '\n');
        v8_log_line_time_ns(line);
        read(&log, line);
    }
    v8_log_free(&log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct str input = {(const char *)data, size};
    const struct v8_version *version = size % 2 ? v8_version_find(11, 3) : v8_version_find(14, 6);
    read_heap(input, version);
    read_tables(input, version);
    read_log(input, v8_log_read_code_line);
    read_log(input, v8_log_read_trace_event);
    read_log(input, v8_log_read_allocation_line);
    return 0;
}

#include "runtime/python/codes.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/units.h"
#include "runtime/python/lines.h"
#include "runtime/python/objects.h"
#include "runtime/python/scopes.h"

enum {
    MAX_CODES = 100000,
    MAX_SOURCE_SIZE = 8 << 20,
    CODE_HEAD_SIZE = 192,
};

// Python reuses memory so readily that a new code object can match a freed one in every pointer.
#define RECHECK_AFTER (50 * MILLISECOND)
#define LONGEST_TRUST (20 * SECOND)

struct code {
    struct buffer own_name, file, lines; // as the code object has them
    struct buffer name;
    uint32_t first_line;
    uint64_t found_ns, checked_ns;
    bool is_from_source_file;
};

struct code_head {
    uint64_t file, name, lines;
    uint32_t first_line;
};

static void free_code(struct code *code) {
    if (!code)
        return;
    buffer_free(&code->own_name);
    buffer_free(&code->file);
    buffer_free(&code->lines);
    buffer_free(&code->name);
    free(code);
}

void python_codes_free(struct python_codes *codes) {
    MAP_FOR_EACH(entry, &codes->by_identity)
        free_code(entry->pointer);
    map_free(&codes->by_identity);
    buffer_free(&codes->file);
}

// Fails unless the frame's code object is still there.
static bool read_head(const struct python_image *image, const struct walk_frame *frame, struct code_head *head) {
    const struct python_layout *layout = &image->offsets.walk;
    uint64_t words[CODE_HEAD_SIZE / 8];
    if (layout->code_lines + 8U > sizeof words ||
        !process_read(image->process, frame->address, words, layout->code_lines + 8U))
        return false;
    *head =
        (struct code_head){words[layout->code_file / 8], words[layout->code_name / 8], words[layout->code_lines / 8]};
    memcpy(&head->first_line, (const char *)words + layout->code_first_line, sizeof head->first_line);
    // A freed object's reference count is 0, or the allocator's link to other free memory.
    bool is_alive =
        image->offsets.is_free_threaded || (words[0] != 0 && (words[0] >> 32 == 0 || image->version.minor >= 14));
    return is_alive && words[image->offsets.header_size / 8 - 1] == image->code_type &&
           python_name_mark(head->name, head->first_line) == frame->variant &&
           python_code_stamp(head->file, head->lines, head->first_line) == frame->detail;
}

static struct code *read_code(const struct python_image *image, const struct walk_frame *frame) {
    struct code_head head;
    if (!read_head(image, frame, &head))
        return NULL;
    struct code *code = xcalloc(1, sizeof *code);
    code->first_line = head.first_line;
    if (python_read_text(image, head.name, &code->own_name) && python_read_text(image, head.file, &code->file) &&
        python_read_bytes(image, head.lines, &code->lines) && read_head(image, frame, &head))
        return code;
    free_code(code);
    return NULL;
}

static bool is_same(const struct code *a, const struct code *b) {
    return str_equal(buffer_str(&a->own_name), buffer_str(&b->own_name)) &&
           str_equal(buffer_str(&a->file), buffer_str(&b->file)) &&
           str_equal(buffer_str(&a->lines), buffer_str(&b->lines));
}

// 3.8 leaves the main script's path as it was typed.
static int open_source(const struct process *process, const char *file) {
    if (file[0] == '/')
        return process_open_file(process, file);
    char folder[4096];
    AUTO_FREE char *link = xasprintf("/proc/%d/cwd", process->live_tid);
    ssize_t length = readlink(link, folder, sizeof folder);
    AUTO_FREE char *path = xasprintf("%.*s/%s", (int)MAX(length, 0), folder, file);
    return length > 0 && file[0] != '<' ? process_open_file(process, path) : -1;
}

static void qualify(const struct python_image *image, struct code *code) {
    AUTO_CLOSE int descriptor = image->version.minor < 11 ? open_source(image->process, buffer_text(&code->file)) : -1;
    AUTO_BUFFER struct buffer source = {0};
    if (descriptor >= 0) {
        error_free(read_descriptor(descriptor, MAX_SOURCE_SIZE, &source));
        python_add_scopes(buffer_str(&source), buffer_str(&code->own_name), code->first_line, &code->name);
    }
    buffer_add_str(&code->name, buffer_str(&code->own_name));
}

// Code that a program generates comes and goes. A source file's is trusted for as long again as it has lasted.
static int64_t trusted_until(const struct code *code) {
    int64_t lasted = code->is_from_source_file ? (int64_t)(code->checked_ns - code->found_ns) : 0;
    return (int64_t)code->checked_ns + MAX(RECHECK_AFTER, MIN(lasted, LONGEST_TRUST));
}

static struct code *find_code(struct python_codes *codes, const struct python_image *image,
                              const struct walk_frame *frame, uint64_t time_ns) {
    uint64_t identity = hash_combine(hash_combine(frame->address, frame->detail), frame->variant);
    struct code *known = map_get_pointer(&codes->by_identity, identity);
    if (known && (int64_t)time_ns < trusted_until(known))
        return known;
    struct code *code = read_code(image, frame);
    if (known && (!code || is_same(code, known))) {
        free_code(code);
        known->checked_ns = time_ns;
        return known;
    }
    if (!code)
        return NULL;
    if (codes->by_identity.count >= MAX_CODES)
        python_codes_free(codes);
    else
        free_code(known);
    if (str_is(buffer_str(&code->own_name), "<module>")) {
        codes->has_module_mark = true;
        codes->module_mark = frame->variant | PYTHON_MARK_ON_LINE_ONE;
    }
    qualify(image, code);
    code->found_ns = code->checked_ns = time_ns;
    code->is_from_source_file = str_ends_with(buffer_str(&code->file), ".py");
    map_put_pointer(&codes->by_identity, identity, code);
    return code;
}

static uint64_t file_address(const struct walk_frame *frame) {
    return frame->detail & ((UINT64_C(1) << PYTHON_STAMP_FILE_BITS) - 1);
}

static bool is_run_by_own_file(const struct walk_frame *frames, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (frames[i].type == WALK_FRAME_PYTHON)
            return file_address(&frames[i]) == file_address(frames);
    }
    return false;
}

// In 3.11 each cached module has a "<module>" string of its own. It is known then by starting on line 1, as
// a class body or a comprehension may too, but those are run by their own file.
static bool was_module(const struct python_codes *codes, const struct python_image *image,
                       const struct walk_frame *frames, size_t count) {
    bool shares_name = image->version.minor != 11;
    if (shares_name && codes->has_module_mark)
        return (frames->variant | PYTHON_MARK_ON_LINE_ONE) == codes->module_mark;
    return (frames->variant & PYTHON_MARK_ON_LINE_ONE) && !is_run_by_own_file(frames, count);
}

// A module's code is freed as soon as it has run, but its functions keep its file's name alive.
static struct named_frame name_freed_code(struct python_codes *codes, const struct python_image *image,
                                          const struct walk_frame *frames, size_t count) {
    struct named_frame named = {.function = "[unknown Python function]", .kind = FRAME_PYTHON, .role = ROLE_UNNAMED};
    codes->file.length = 0;
    if (!python_read_text(image, file_address(frames), &codes->file) || !str_ends_with(buffer_str(&codes->file), ".py"))
        return named;
    named.file = buffer_text(&codes->file);
    if (was_module(codes, image, frames, count)) {
        named.function = "<module>";
        named.role = ROLE_CODE;
    }
    return named;
}

void python_name_frame(struct python_codes *codes, const struct python_image *image, const struct walk_frame *frames,
                       size_t count, uint64_t time_ns, struct frame_names *names) {
    struct code *code = find_code(codes, image, frames, time_ns);
    names->count = 1;
    if (!code) {
        names->frames[0] = name_freed_code(codes, image, frames, count);
        return;
    }
    names->trusted_until_ns = trusted_until(code);
    // From 3.13 the interpreter puts a frame of its own, _Py_InitCleanup, below each call of an __init__.
    if (str_is(buffer_str(&code->file), "__init__") && str_is(buffer_str(&code->own_name), "__init__"))
        names->count = 0;
    names->frames[0] = (struct named_frame){
        .function = buffer_text(&code->name),
        .file = buffer_text(&code->file),
        .line =
            python_line_at(image->version.minor, buffer_str(&code->lines), code->first_line, (int32_t)frames->extra),
        .kind = FRAME_PYTHON,
    };
}

#include "runtime/python/layout.h"

#include "base/compiler.h"
#include "object/object.h"

#include <stdio.h>
#include <string.h>

enum {
    OLDEST_MINOR = 8,
    FIRST_SELF_DESCRIBING_MINOR = 13,
    NEWEST_MINOR = 15,
    RELEASE_CANDIDATE = 0xc, // PY_RELEASE_LEVEL_GAMMA: layouts are frozen from here on
    PLAIN_HEADER_SIZE = 16,
    DEBUG_OFFSET_WORDS = 128,
};

#define OBJECT_FRAMES(instruction)                                                                       \
    {                                                                                                    \
        .scheme = PYTHON_FRAME_PER_CALL, .interpreters = 32, .interpreter_threads = 8, .thread_next = 8, \
        .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32,                    \
        .frame_instruction = (instruction), .code_first_line = 40, .code_file = 104, .code_name = 112,   \
        .code_lines = 120                                                                                \
    }

// By minor version. `interpreters` is still an offset in _PyRuntime.
static const struct python_offsets known_offsets[FIRST_SELF_DESCRIBING_MINOR] = {
    [8] = {OBJECT_FRAMES(104), .frame_locals = 360, .gc_collecting = 544, .gc_statistics = 472},
    [9] = {OBJECT_FRAMES(104), .frame_locals = 360, .gc_collecting = 816, .gc_statistics = 744},
    [10] = {OBJECT_FRAMES(96), .frame_locals = 352, .gc_collecting = 816, .gc_statistics = 744},
    [11] = {{.scheme = PYTHON_CFRAMES,
             .interpreters = 40,
             .interpreter_threads = 16,
             .thread_next = 8,
             .thread_id = 152,
             .thread_frame = 56,
             .has_cframe = true,
             .cframe_frame = 8,
             .cframe_previous = 16,
             .frame_previous = 48,
             .frame_code = 32,
             .frame_instruction = 56,
             .frame_owner = 69,
             .code_first_line = 72,
             .code_file = 112,
             .code_name = 128,
             .code_lines = 136,
             .code_bytecode = 184},
            .thread_native_id = 160,
            .frame_locals = 72,
            .gc_collecting = 848,
            .gc_statistics = 776},
    [12] = {{.scheme = PYTHON_ENTRY_FRAMES,
             .interpreters = 40,
             .interpreter_threads = 72,
             .thread_next = 8,
             .thread_id = 136,
             .thread_frame = 56,
             .has_cframe = true,
             .cframe_frame = 0,
             .cframe_previous = 8,
             .frame_previous = 8,
             .frame_code = 0,
             .frame_instruction = 56,
             .frame_owner = 70,
             .code_first_line = 68,
             .code_file = 112,
             .code_name = 128,
             .code_lines = 136,
             .code_bytecode = 192},
            .thread_native_id = 144,
            .frame_locals = 72,
            .gc_collecting = 312,
            .gc_statistics = 240},
};

// Which word of _Py_DebugOffsets starts each group or holds each field whose place varies. A group opens with the
// size of the structure that it describes.
struct debug_places {
    uint8_t interpreter_gc, thread, thread_id, frame, code, object, gc;
};

static const struct debug_places debug_places[NEWEST_MINOR + 1] = {
    [13] = {.interpreter_gc = 10, .thread = 19, .thread_id = 24, .frame = 28, .code = 34, .object = 44, .gc = 71},
    [14] = {.interpreter_gc = 11, .thread = 22, .thread_id = 27, .frame = 31, .code = 39, .object = 50, .gc = 81},
    [15] = {.interpreter_gc = 11, .thread = 22, .thread_id = 30, .frame = 39, .code = 47, .object = 58, .gc = 94},
};

// The words that keep their places, from the start of the structure or of their group.
enum {
    DEBUG_FREE_THREADED = 2,
    DEBUG_INTERPRETERS_HEAD = 5,
    DEBUG_INTERPRETER_NEXT = 8,
    DEBUG_INTERPRETER_THREADS = 9,
    THREAD_NEXT = 2,
    THREAD_FRAME = 4,
    FRAME_PREVIOUS = 1,
    FRAME_EXECUTABLE = 2,
    FRAME_INSTRUCTION = 3,
    FRAME_LOCALS = 4,
    FRAME_OWNER = 5,
    FRAME_COPY_INDEX = 7,
    CODE_FILE = 1,
    CODE_QUALIFIED_NAME = 3,
    CODE_LINES = 4,
    CODE_FIRST_LINE = 5,
    CODE_BYTECODE = 9,
    CODE_COPIES = 10,
    GC_COLLECTING = 1,
    GC_STATISTICS = 4,       // from 3.15
    GC_STATISTICS_SIZE = 72, // before that, three generations' counters precede `collecting`
};

// A build whose table has another shape fails these.
static bool is_plausible(const struct python_offsets *offsets, uint64_t type_offset) {
    const struct python_layout *walk = &offsets->walk;
    unsigned code_start = walk->code_first_line & ~7U;
    return (offsets->header_size == PLAIN_HEADER_SIZE || offsets->header_size == 2 * PLAIN_HEADER_SIZE) &&
           type_offset + 8 == offsets->header_size && walk->frame_owner < offsets->frame_locals &&
           MAX(walk->frame_owner, walk->frame_instruction) < 80 && walk->code_file > code_start &&
           walk->code_file < walk->code_name && walk->code_name < walk->code_lines &&
           walk->code_lines < code_start + PYTHON_CODE_WORDS * 8 && walk->code_lines < walk->code_bytecode;
}

static bool read_debug_offsets(struct python_image *image) {
    uint64_t words[DEBUG_OFFSET_WORDS];
    if (!object_read(image->object, image->runtime - image->bias, words, sizeof words) &&
        !process_read(image->process, image->runtime, words, sizeof words))
        return false;
    unsigned minor = image->version.minor;
    const struct debug_places *at = &debug_places[minor];
    image->version.is_free_threaded = words[DEBUG_FREE_THREADED] != 0;
    bool has_copies = image->version.is_free_threaded && minor >= 14;
    uint64_t collecting = words[at->interpreter_gc] + words[at->gc + GC_COLLECTING];
    image->offsets = (struct python_offsets){
        .walk =
            {
                .scheme = PYTHON_ENTRY_FRAMES,
                .interpreters = words[DEBUG_INTERPRETERS_HEAD],
                .interpreter_next = words[DEBUG_INTERPRETER_NEXT],
                .interpreter_threads = words[DEBUG_INTERPRETER_THREADS],
                .thread_next = words[at->thread + THREAD_NEXT],
                .thread_id = words[at->thread_id],
                .thread_frame = words[at->thread + THREAD_FRAME],
                .frame_previous = words[at->frame + FRAME_PREVIOUS],
                .frame_code = words[at->frame + FRAME_EXECUTABLE],
                .frame_instruction = words[at->frame + FRAME_INSTRUCTION],
                .frame_owner = words[at->frame + FRAME_OWNER],
                .frame_copy_index = has_copies ? words[at->frame + FRAME_COPY_INDEX] : 0,
                .code_first_line = words[at->code + CODE_FIRST_LINE],
                .code_file = words[at->code + CODE_FILE],
                .code_name = words[at->code + CODE_QUALIFIED_NAME],
                .code_lines = words[at->code + CODE_LINES],
                .code_bytecode = words[at->code + CODE_BYTECODE],
                .code_copies = has_copies ? words[at->code + CODE_COPIES] : 0,
            },
        .header_size = words[at->object],
        .thread_native_id = words[at->thread_id + 1],
        .frame_locals = words[at->frame + FRAME_LOCALS],
        .gc_collecting = collecting,
        .gc_statistics =
            minor >= 15 ? words[at->interpreter_gc] + words[at->gc + GC_STATISTICS] : collecting - GC_STATISTICS_SIZE,
    };
    return memcmp(words, "xdebugpy", 8) == 0 && is_plausible(&image->offsets, words[at->object + 1]);
}

static void add_object_offsets(struct python_image *image) {
    struct python_offsets *offsets = &image->offsets;
    unsigned minor = image->version.minor;
    // 3.12 dropped the wchar_t copy of a string, and 3.14's free-threaded build gave `interned` a whole byte.
    offsets->text_ascii_size = offsets->header_size + (minor >= 12 ? 24 : 32);
    offsets->text_compact_size = offsets->header_size + (minor >= 12 ? 40 : 56);
    offsets->text_kind_shift = image->version.is_free_threaded && minor >= 14 ? 8 : 2;
    offsets->type_cached_keys = offsets->header_size + (minor >= 15 ? 872 : minor >= 12 ? 864 : 856);
}

static bool exports(struct object *object, const char *name) {
    return object_find_export(object, name, &(struct object_symbol){0});
}

// Returns whether it is a finished release. Before 3.11 only what it exports tells its version.
static bool read_version(struct python_image *image) {
    static const struct {
        const char *symbol;
        unsigned major, minor;
    } novelties[] = {{"PyType_GetName", 3, 11}, {"Py_NewRef", 3, 10},         {"PyFrame_GetBack", 3, 9},
                     {"Py_RunMain", 3, 8},      {"PyContext_New", 3, 7},      {"PyOS_FSPath", 3, 6},
                     {"PyCoro_New", 3, 5},      {"PyMem_SetAllocator", 3, 4}, {"PyCapsule_New", 2, 7}};
    struct python_version *version = &image->version;
    struct object_symbol symbol;
    uint32_t hex; // PY_VERSION_HEX
    if (object_find_export(image->object, "Py_Version", &symbol) &&
        object_read(image->object, symbol.address, &hex, sizeof hex)) {
        bool is_release = (hex >> 4 & 0xf) >= RELEASE_CANDIDATE;
        *version = (struct python_version){.major = hex >> 24, .minor = hex >> 16 & 0xff};
        snprintf(version->text, sizeof version->text, "%u.%u.%u%s", version->major, version->minor, hex >> 8 & 0xff,
                 is_release ? "" : " (pre-release)");
        return is_release;
    }
    for (size_t i = 0; i < ARRAY_SIZE(novelties) && version->major == 0; i++) {
        if (exports(image->object, novelties[i].symbol))
            *version = (struct python_version){.major = novelties[i].major, .minor = novelties[i].minor};
    }
    snprintf(version->text, sizeof version->text, "%u.%u", version->major, version->minor);
    return version->minor < 11;
}

// A program that is not position-independent has its own copy of a library's variables, and it is mapped lowest.
static uint64_t find_variable(const struct process *process, const char *name) {
    struct object_symbol symbol;
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct mapping *mapping = &process->mappings[i];
        if (mapping->object && object_find_export(mapping->object, name, &symbol))
            return mapping->bias + symbol.address;
    }
    return 0;
}

static void add_to_text(struct python_version *version, const char *words) {
    size_t length = strlen(version->text);
    snprintf(version->text + length, sizeof version->text - length, "%s", words);
}

enum python_support python_find_image(const struct process *process, struct python_image *image) {
    *image = (struct python_image){.process = process};
    for (size_t i = 0; i < process->mapping_count && !image->object; i++) {
        const struct mapping *mapping = &process->mappings[i];
        if (mapping->object && exports(mapping->object, "PyEval_EvalFrameEx") &&
            exports(mapping->object, "PyCode_Type")) {
            image->object = mapping->object;
            image->bias = mapping->bias;
        }
    }
    if (!image->object)
        return PYTHON_ABSENT;
    struct python_version *version = &image->version;
    bool is_release = read_version(image);
    image->runtime = find_variable(process, "_PyRuntime");
    image->code_type = find_variable(process, "PyCode_Type");
    if (!is_release || version->major != 3 || version->minor < OLDEST_MINOR || version->minor > NEWEST_MINOR ||
        image->runtime == 0)
        return PYTHON_UNSUPPORTED;
    if (version->minor < FIRST_SELF_DESCRIBING_MINOR) {
        image->offsets = known_offsets[version->minor];
        image->offsets.header_size = PLAIN_HEADER_SIZE;
    }
    // A build --with-trace-refs has two more pointers in every object.
    if (version->minor < FIRST_SELF_DESCRIBING_MINOR ? exports(image->object, "PyModule_Create2TraceRefs")
                                                     : !read_debug_offsets(image)) {
        add_to_text(version, " (an unusual build)");
        return PYTHON_UNSUPPORTED;
    }
    if (version->is_free_threaded)
        add_to_text(version, " (free-threaded)");
    image->offsets.walk.interpreters += image->runtime;
    add_object_offsets(image);
    return PYTHON_SUPPORTED;
}

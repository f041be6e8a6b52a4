#include "runtime/python/layout.h"

#include "base/compiler.h"
#include "object/object.h"

#include <stdio.h>
#include <string.h>

enum {
    RELEASE_CANDIDATE = 0xc // PY_RELEASE_LEVEL_GAMMA: layouts are frozen from here on
};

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
    if (!is_release || version->major != 3 || version->minor < PYTHON_OLDEST_MINOR ||
        version->minor > PYTHON_NEWEST_MINOR)
        return PYTHON_UNSUPPORTED;
    uint64_t runtime[PYTHON_DEBUG_WORDS] = {0};
    if (!object_read(image->object, image->runtime - image->bias, runtime, sizeof runtime))
        process_read(process, image->runtime, runtime, sizeof runtime);
    if (image->runtime == 0 || exports(image->object, PYTHON_TRACE_REFS_SYMBOL) ||
        !python_find_offsets(version->minor, runtime, &image->offsets)) {
        add_to_text(version, " (an unusual build)");
        return PYTHON_UNSUPPORTED;
    }
    if (image->offsets.is_free_threaded)
        add_to_text(version, " (free-threaded)");
    image->offsets.walk.interpreters += image->runtime;
    return PYTHON_SUPPORTED;
}

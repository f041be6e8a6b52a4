#include "runtime/v8/versions.h"

#include <stdio.h>

// Read from each release's own objects (%DebugPrint, --print-opt-code) and from its machine code.
// clang-format off
static const struct v8_version versions[] = {
    {
        .major = 11, .minor = 3, .node = 20,
        .walk = {.function_shared = 24, .shared_data = 8, .shared_id = 52, .shared_script = 32, .script_id = 64,
                 .code_data = 16, .regexp_source = 32},
        .shared_name = 16, .shared_builtin = 8,
        .bytecode_positions = 32, .bytecode_header_size = 54,
        .stream_header_size = 16, .code_positions = 24, .code_flags = 48, .code_size = 56, .code_relocations = 8,
        .deopt_literals = 2, .deopt_shared = 6, .deopt_inlinings = 7, .modes = {14, 20, false},
        .job_times = 24, .job_info = 56,
    },
    {
        .major = 12, .minor = 4, .node = 22,
        .walk = {.function_shared = 32, .shared_data = 8, .shared_id = 56, .shared_script = 32,
                 .code_data = 8, .regexp_source = 32},
        .shared_name = 16, .shared_builtin = 8,
        .bytecode_positions = 24, .bytecode_header_size = 64,
        .stream_header_size = 32, .code_positions = 16, .code_flags = 48, .code_size = 52,
        .deopt_literals = 2, .deopt_shared = 6, .deopt_inlinings = 7, .modes = {15, 20, false},
        .job_times = 16, .job_info = 56,
    },
    {
        .major = 13, .minor = 6, .node = 24,
        .walk = {.function_shared = 32, .shared_data = 8, .shared_id = 64, .shared_script = 40,
                 .code_data = 8, .regexp_source = 16},
        .shared_name = 24, .shared_builtin = 16, .scope_starts_with_position = true,
        .bytecode_positions = 24, .bytecode_header_size = 64,
        .stream_header_size = 32, .code_positions = 16, .code_flags = 52, .code_size = 56,
        .deopt_literals = 3, .deopt_shared = 7, .deopt_inlinings = 8, .modes = {17, 22, false},
        .job_times = 16, .job_info = 64, .has_maglev = true,
    },
    {
        .major = 14, .minor = 6, .node = 26,
        .walk = {.function_shared = 32, .shared_data = 8, .shared_id = 64, .shared_script = 40,
                 .code_data = 8, .regexp_source = 16},
        .shared_name = 24, .shared_builtin = 16, .scope_starts_with_position = true,
        .bytecode_positions = 24, .bytecode_header_size = 64,
        .stream_header_size = 32, .code_positions = 16, .code_flags = 52, .code_size = 56,
        .deopt_literals = 3, .deopt_shared = 7, .deopt_inlinings = 8, .modes = {17, 22, true},
        .positions_have_flags = true,
        .job_times = 16, .job_info = 64, .has_maglev = true,
    },
};
// clang-format on

const struct v8_version *v8_version_find(uint32_t major, uint32_t minor) {
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        if (versions[i].major == major && versions[i].minor == minor)
            return &versions[i];
    }
    return NULL;
}

// An exported int, or -1. One that is zero has no bytes in the file.
static int32_t exported_number(struct object *object, const char *name) {
    struct object_symbol symbol;
    int32_t value = 0;
    if (!object_find_export(object, name, &symbol))
        return -1;
    return object_read(object, symbol.address, &value, sizeof(value)) ? value : 0;
}

// Builds with compressed pointers, among others, have the same version and another layout.
static bool constants_agree(struct object *object, const struct v8_version *version) {
    const struct {
        const char *name;
        int32_t value;
    } expected[] = {
        {"v8dbg_TaggedSize", 8},
        {"v8dbg_off_fp_function", -16},
        {"v8dbg_off_fp_bytecode_offset", -40},
        {"v8dbg_class_JSFunction__shared__SharedFunctionInfo", version->walk.function_shared},
        {"v8dbg_class_SharedFunctionInfo__flags__int", version->walk.shared_script + 16},
        {"v8dbg_class_BytecodeArray__data__uintptr_t", version->bytecode_header_size},
        {"v8dbg_class_Code__flags__uint32_t", version->code_flags},
        {"v8dbg_class_Code__instruction_size__int", version->code_size},
        {"v8dbg_DeoptimizationDataLiteralArrayIndex", version->deopt_literals},
        {"v8dbg_DeoptimizationDataInliningPositionsIndex", version->deopt_inlinings},
    };
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        int32_t value = exported_number(object, expected[i].name);
        if (value != -1 && value != expected[i].value)
            return false;
    }
    return true;
}

static bool read_types(struct object *object, struct v8_build *build) {
    struct v8_types *types = &build->types;
    const struct {
        const char *name;
        uint16_t *type;
    } wanted[] = {
        {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", &types->shared},
        {"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", &types->scope},
        {"v8dbg_type_Script__SCRIPT_TYPE", &types->script},
        {"v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", &types->debug_info},
        {"v8dbg_type_Code__CODE_TYPE", &types->code},
        {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", &types->bytecode},
        {"v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", &types->interpreter_data},
    };
    for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
        int32_t value = exported_number(object, wanted[i].name);
        if (value <= 0)
            return false;
        *wanted[i].type = (uint16_t)value;
    }
    int32_t baseline = exported_number(object, "v8dbg_CodeKindBaseline");
    int32_t builtin_exit = exported_number(object, "v8dbg_frametype_BuiltinExitFrame");
    int32_t regexp = exported_number(object, "v8dbg_frametype_IrregexpFrame");
    if (baseline <= 0 || builtin_exit <= 0 || regexp <= 0)
        return false;
    types->baseline = (uint8_t)baseline;
    build->walk = build->version->walk;
    build->walk.builtin_exit_marker = (uint8_t)(2 * builtin_exit);
    build->walk.regexp_marker = (uint8_t)(2 * regexp);
    return true;
}

// Only a symbol that is not exported tells the version of Node.js itself, and looking for one takes a while.
static void describe(struct object *object, int32_t major, int32_t minor, struct v8_build *build) {
    uint32_t node = build->version ? build->version->node : 0;
    struct object_symbol symbol;
    if (node || (object_find_symbol(object, "_ZZ21napi_get_node_versionE7version", &symbol) &&
                 object_read(object, symbol.address, &node, sizeof(node))))
        snprintf(build->description, sizeof(build->description), "Node.js %u (V8 %d.%d)", node, major, minor);
    else
        snprintf(build->description, sizeof(build->description), "V8 %d.%d", major, minor);
}

bool v8_build_identify(struct object *object, struct v8_build *build) {
    *build = (struct v8_build){0};
    if (exported_number(object, "v8dbg_HeapObjectTag") < 0)
        return false;
    int32_t major = exported_number(object, "_ZN2v88internal7Version6major_E");
    int32_t minor = exported_number(object, "_ZN2v88internal7Version6minor_E");
    build->version = v8_version_find((uint32_t)major, (uint32_t)minor);
    if (build->version && !(constants_agree(object, build->version) && read_types(object, build)))
        build->version = NULL;
    describe(object, major, minor, build);
    return true;
}

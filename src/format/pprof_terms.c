#include "format/pprof_terms.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/units.h"

enum {
    FRAMES_PER_BYTE = 32,
    NODES_PER_BYTE = 2,
};

// As Go's runtime writes them, and as Pyroscope files them. Go's mutex and block profiles have the same sample types.
static const struct pprof_terms customary[] = {
    {"cpu", UNIT_NANOSECONDS, "samples", "cpu", "cpu", UNIT_NANOSECONDS, "process_cpu"},
    {"alloc", UNIT_BYTES, "alloc_objects", "alloc_space", "space", UNIT_BYTES, "memory"},
    {"heap", UNIT_BYTES, "inuse_objects", "inuse_space", "space", UNIT_BYTES, "memory"},
    {"lock", UNIT_NANOSECONDS, "contentions", "delay", "contentions", PPROF_UNIT_COUNT, "mutex"},
    {"block", UNIT_NANOSECONDS, "contentions", "delay", "contentions", PPROF_UNIT_COUNT, "block"},
};

// Other profilers' names: V8's heap profiler, Datadog's and OpenTelemetry's.
static const struct {
    const char *type, *kind;
} synonyms[] = {
    {"space", "heap"},   {"heap-space", "heap"}, {"alloc-space", "alloc"}, {"allocated_space", "alloc"},
    {"cpu-time", "cpu"}, {"wall-time", "wall"},  {"off_cpu", "offcpu"},
};

static const struct {
    const char *spelling, *unit;
    uint64_t factor;
} units[] = {
    {"", UNIT_SAMPLES, 1},
    {PPROF_UNIT_COUNT, UNIT_SAMPLES, 1},
    {"ns", UNIT_NANOSECONDS, 1},
    {"us", UNIT_NANOSECONDS, MICROSECOND},
    {"microseconds", UNIT_NANOSECONDS, MICROSECOND},
    {"ms", UNIT_NANOSECONDS, MILLISECOND},
    {"milliseconds", UNIT_NANOSECONDS, MILLISECOND},
    {"s", UNIT_NANOSECONDS, SECOND},
    {"seconds", UNIT_NANOSECONDS, SECOND},
    {"By", UNIT_BYTES, 1},
    {"kilobytes", UNIT_BYTES, 1 << 10},
    {"megabytes", UNIT_BYTES, 1 << 20},
};

static const struct {
    const char *ending;
    enum frame_kind kind;
} languages[] = {
    {".go", FRAME_GO}, {".py", FRAME_PYTHON}, {".js", FRAME_JS},   {".mjs", FRAME_JS},     {".cjs", FRAME_JS},
    {".ts", FRAME_JS}, {".java", FRAME_JAVA}, {".kt", FRAME_JAVA}, {".scala", FRAME_JAVA},
};

struct pprof_terms pprof_terms_of(const char *kind, const char *unit) {
    for (size_t i = 0; i < ARRAY_SIZE(customary); i++)
        if (strcmp(customary[i].kind, kind) == 0 && strcmp(customary[i].unit, unit) == 0)
            return customary[i];
    if (strcmp(unit, UNIT_SAMPLES) == 0)
        return (struct pprof_terms){kind, PPROF_UNIT_COUNT, NULL, kind, kind, PPROF_UNIT_COUNT, kind};
    return (struct pprof_terms){kind, unit, "samples", kind, kind, unit, kind};
}

struct str pprof_kind_name(struct str type) {
    for (size_t i = 0; i < ARRAY_SIZE(customary); i++)
        if (str_is(type, customary[i].measure))
            return str_from(customary[i].kind);
    for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
        if (str_is(type, synonyms[i].type))
            return str_from(synonyms[i].kind);
    return type.length ? type : STR("samples");
}

struct str pprof_unit_name(struct str unit, uint64_t *factor) {
    *factor = 1;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (str_is(unit, units[i].spelling)) {
            *factor = units[i].factor;
            return str_from(units[i].unit);
        }
    }
    return unit;
}

uint64_t pprof_value(amount weight) {
    return weight < (amount)INT64_MAX ? (uint64_t)(weight + 0.5L) : INT64_MAX;
}

static enum frame_kind guess_kind(const struct pprof_function *function) {
    for (size_t i = 0; i < ARRAY_SIZE(languages); i++)
        if (str_ends_with(function->file, languages[i].ending))
            return languages[i].kind;
    if (str_starts_with(function->file, "node:"))
        return FRAME_JS;
    if (str_ends_with(function->file, ".s") && str_contains(function->name, "."))
        return FRAME_GO; // its assembly, such as runtime.memmove
    if (str_starts_with(function->module, "[kernel") || str_starts_with(str_basename(function->module), "vmlinu"))
        return FRAME_KERNEL;
    return function->module.length ? FRAME_NATIVE : FRAME_OTHER;
}

// wick shows a script's file after its function's name, and many writers have already put it into the name.
static void avoid_repeating_file(struct pprof_function *function, struct frame *frame) {
    AUTO_FREE char *file = str_copy(str_basename(function->file));
    AUTO_FREE char *suffix = xasprintf(" (%s)", file);
    if (*file && !str_take_suffix(&function->name, suffix) && str_contains(function->name, file))
        frame->flags |= FRAME_VERBATIM;
}

frame_id pprof_add_frame(struct profile *profile, struct pprof_function function) {
    struct frame frame = {
        .line = function.line <= INT32_MAX ? (uint32_t)function.line : 0,
        .kind = function.kind == FRAME_OTHER ? guess_kind(&function) : function.kind,
        .flags = function.is_inlined ? FRAME_INLINED : 0,
    };
    if (frame.kind == FRAME_PYTHON || frame.kind == FRAME_JS)
        avoid_repeating_file(&function, &frame);
    AUTO_FREE char *address = NULL;
    if (!function.name.length) {
        address = xasprintf("%.*s%s0x%" PRIx64, STR_ARG(str_basename(function.module)),
                            function.module.length ? "+" : "", function.offset);
        function.name = function.module.length || function.offset ? str_from(address) : STR("[unknown]");
        frame.role = ROLE_UNNAMED;
    } else if (str_starts_with(function.name, "[truncated: ")) {
        frame.role = ROLE_TRUNCATED;
    }
    frame.name = profile_add_string(profile, function.name);
    frame.file = profile_add_string(profile, function.file);
    frame.module = profile_add_string(profile, function.module);
    return profile_add_frame(profile, frame);
}

struct pprof_budget pprof_budget_for(const struct profile *profile, size_t file_size) {
    return (struct pprof_budget){(uint64_t)file_size * FRAMES_PER_BYTE + LIMIT_STACK_DEPTH,
                                 profile->stacks.count + (uint64_t)file_size * NODES_PER_BYTE + LIMIT_STACK_DEPTH};
}

struct error *pprof_add_stack(struct profile *profile, struct pprof_budget *budget, const frame_id *frames,
                              size_t count, stack_id *stack) {
    if (count > LIMIT_STACK_DEPTH)
        return error_limit("a stack's depth is past the limit of %d frames", LIMIT_STACK_DEPTH);
    if (count > budget->frames_left || profile->stacks.count > budget->most_nodes)
        return error_limit("its inlined frames come to more than the limit for a file of its size");
    budget->frames_left -= count;
    frame_id unknown = count ? 0 : profile_add_named_frame(profile, STR("[unknown]"), FRAME_OTHER, ROLE_UNNAMED);
    *stack = profile_push_leaf_first(profile, ROOT_STACK, count ? frames : &unknown, MAX(count, 1));
    return NULL;
}

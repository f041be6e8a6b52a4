// The part of the namer that deals with the kernel's frames.
#include "record/namer.h"

enum {
    DEEPEST_TRACING = 6
};

static frame_id kernel_frame(struct namer *namer, uint64_t address) {
    bool added = false;
    uint64_t *frame = map_insert(&namer->kernel_frames, address, &added);
    if (!added)
        return (frame_id)*frame;
    const struct engine_type *type = namer->engine->type;
    AUTO_FREE char *symbol =
        xstrdup(type->name_kernel_address ? type->name_kernel_address(namer->engine, address) : "");
    struct named_frame named = {.function = "[kernel]", .module = "kernel", .kind = FRAME_KERNEL, .role = ROLE_UNNAMED};
    char *rest = symbol;
    if (*symbol) {
        named.function = strsep(&rest, " ");
        named.module = rest && *rest++ == '[' ? strsep(&rest, "]") : named.module;
        named.role = ROLE_CODE;
    }
    *frame = namer_add_frame(namer, &named);
    return (frame_id)*frame;
}

// A wait's stack is taken from inside a tracepoint, whose own frames say nothing about the target.
static bool is_tracing_frame(const struct profile *profile, frame_id frame) {
    static const char *const prefixes[] = {"bpf_prog_", "bpf_trace_run", "__bpf_trace_", "__traceiter_",
                                           "bpf_get_stack"};
    struct str name = profile_string(profile, profile->frames.items[frame].name);
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (str_starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}

size_t namer_count_tracing_frames(struct namer *namer, const uint64_t *addresses, size_t count) {
    size_t hidden = 0;
    for (size_t i = 0; i < MIN(count, DEEPEST_TRACING); i++) {
        if (is_tracing_frame(namer->profile, kernel_frame(namer, addresses[i] - (i > 0))))
            hidden = i + 1;
    }
    return hidden;
}

stack_id namer_push_kernel(struct namer *namer, stack_id stack, const uint64_t *addresses, size_t count) {
    struct profile *profile = namer->profile;
    for (size_t i = count; i-- > 0;) {
        // All but the leaf are return addresses, which may lie just past their function.
        frame_id frame = kernel_frame(namer, addresses[i] - (i > 0));
        bool repeats_unnamed =
            profile->stacks.items[stack].frame == frame && profile->frames.items[frame].role == ROLE_UNNAMED;
        if (!repeats_unnamed)
            stack = profile_push(profile, stack, frame);
    }
    return stack;
}

// What pprof, OTLP and Pyroscope call wick's kinds and frames, in both directions.
#pragma once

#include "model/profile.h"

#define PPROF_UNIT_COUNT "count"

// A kind is two of pprof's sample types: one that counts, and one that weighs.
struct pprof_terms {
    const char *kind;
    const char *unit;
    const char *counter;
    const char *measure;
    const char *period_type;
    const char *period_unit;
    const char *family; // Pyroscope's __name__
};

// The customary terms, or else the kind's own name throughout. `unit` is wick's, and the result's is pprof's.
struct pprof_terms pprof_terms_of(const char *kind, const char *unit);
// The kind that a sample type weighs: "heap" for inuse_space. An unknown type keeps its name.
struct str pprof_kind_name(struct str type);
// wick's name for a unit, and the factor that turns a value into it.
struct str pprof_unit_name(struct str unit, uint64_t *factor);
// A weight as the int64 that these formats hold.
uint64_t pprof_value(amount weight);

struct pprof_function {
    struct str name; // empty when the address was never resolved
    struct str file;
    struct str module;
    uint64_t line;
    uint64_t offset; // in the module
    bool is_inlined;
    enum frame_kind kind; // FRAME_OTHER has it guessed from the file and module
};

frame_id pprof_add_frame(struct profile *profile, struct pprof_function function);

// A stack names each location in a byte or two, however many inlined frames it has, so a small file could ask for
// any amount of time and memory. This holds both in proportion to the file.
struct pprof_budget {
    uint64_t frames_left;
    uint64_t most_nodes; // in the profile's tree of stacks
};

struct pprof_budget pprof_budget_for(const struct profile *profile, size_t file_size);
// Builds a stack from frames that are given leaf first. Without any, it is "[unknown]".
MUST_USE struct error *pprof_add_stack(struct profile *profile, struct pprof_budget *budget, const frame_id *frames,
                                       size_t count, stack_id *stack);

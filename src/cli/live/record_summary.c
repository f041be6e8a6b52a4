#include "cli/live/record_summary.h"

#include "base/terminal.h"
#include "render/top_table.h"
#include "walk/frame.h"

#define HIGH_TRUNCATED 0.05
#define HIGH_UNNAMED 0.10
#define HIGH_LOST 0.01

enum {
    HOTTEST_ROWS = 5,
    FEW_SAMPLES = 30,
};

// Counts of samples.
struct quality {
    uint64_t all, truncated, unnamed;
    struct map reasons; // the name of a [truncated] frame -> samples
    struct map modules; // of a nameless leaf -> samples
};

static void add_hottest(const struct profile *profile, struct buffer *out) {
    CLEANUP(top_free) struct top top;
    top_build(&top, profile, measure_of(profile, profile->default_kind, VALUE_WEIGHT), false, false);
    size_t rows = 0;
    while (rows < MIN(top.rows.count, HOTTEST_ROWS) && top.rows.items[rows].self > 0)
        rows++;
    if (rows)
        top_write_table(&top, rows, terminal_width(STDERR_FILENO), terminal_wants_color(STDERR_FILENO), out);
}

// The table shows one kind, so the others are given in a line.
static void add_other_kinds(const struct profile *profile, struct buffer *out) {
    size_t listed = 0;
    for (kind_id kind = 0; kind < profile->kinds.count; kind++) {
        struct measure measure = measure_of(profile, kind, VALUE_WEIGHT);
        if (kind != profile->default_kind)
            buffer_printf(out, "%s%s of %s", listed++ ? ", " : "  also ",
                          format_amount(measure_total(profile, measure), measure_unit(profile, measure)).text,
                          measure_name(profile, measure));
    }
    if (listed)
        buffer_add(out, "; choose with -e\n");
}

static void measure_quality(const struct profile *profile, struct quality *quality) {
    // By stack: the name of its [truncated] frame, and the frame where user code ends.
    AUTO_FREE string_id *reason = xcalloc(profile->stacks.count, sizeof *reason);
    AUTO_FREE stack_id *user_leaf = xcalloc(profile->stacks.count, sizeof *user_leaf);
    for (stack_id stack = 1; stack < profile->stacks.count; stack++) {
        const struct frame *frame = profile_leaf(profile, stack);
        stack_id parent = profile->stacks.items[stack].parent;
        reason[stack] = frame->role == ROLE_TRUNCATED ? frame->name : reason[parent];
        user_leaf[stack] = frame->role == ROLE_TYPE ? user_leaf[parent] : stack;
    }
    VECTOR_FOR_EACH(sample, &profile->samples) {
        quality->all += sample->count;
        if (reason[sample->stack]) {
            quality->truncated += sample->count;
            *map_insert(&quality->reasons, reason[sample->stack], NULL) += sample->count;
        }
        const struct frame *leaf = user_leaf[sample->stack] ? profile_leaf(profile, user_leaf[sample->stack]) : NULL;
        if (leaf && leaf->role == ROLE_UNNAMED) {
            quality->unnamed += sample->count;
            *map_insert(&quality->modules, leaf->module ? leaf->module : leaf->name, NULL) += sample->count;
        }
    }
}

static struct str commonest(const struct profile *profile, const struct map *counts) {
    const struct map_entry *best = NULL;
    MAP_FOR_EACH(entry, counts) {
        if (!best || entry->value > best->value)
            best = entry;
    }
    return best ? profile_string(profile, (string_id)best->key) : STR("");
}

static void add_advice(struct buffer *out, const char *before, struct str subject, const char *after) {
    buffer_printf(out, "  %s", before);
    terminal_escape(out, subject);
    buffer_printf(out, "%s\n", after);
}

static void advise_on_truncation(struct str reason, struct buffer *out) {
    const char *remedy = ": see \"Truncated stacks\" in docs/recording.md";
    if (str_contains(reason, walk_end_name(WALK_END_TOO_DEEP)))
        remedy = ": their leaves are right, so `wick top` still is";
    else if (str_contains(reason, walk_end_name(WALK_END_NO_UNWIND_INFO)))
        remedy = ": build that code with -fasynchronous-unwind-tables";
    else if (str_contains(reason, walk_end_name(WALK_END_NO_FRAME_POINTER)))
        remedy = ": switch on frame pointers in the JIT compiler";
    add_advice(out, "most truncated stacks are under ", reason, remedy);
}

static void advise_on_names(struct str module, struct buffer *out) {
    const char *remedy = ", which is stripped: install its debug symbols, or set DEBUGINFOD_URLS";
    if (str_is(module, "kernel"))
        remedy = ", which has no names for that code: it needs CONFIG_KALLSYMS, and net.core.bpf_jit_kallsyms for BPF";
    else if (str_contains(module, "JIT code"))
        remedy = ": have the runtime write a perf map or a jitdump file";
    else if (str_starts_with(module, "["))
        remedy = ", which wick could not read: run as root";
    add_advice(out, "most unnamed samples are in ", module, remedy);
}

static const char *remedy_for_few_samples(const struct profile *profile) {
    struct measure measure = measure_of(profile, profile->default_kind, VALUE_WEIGHT);
    struct str kind = str_from(measure_name(profile, measure));
    if (str_is(kind, "alloc") || str_is(kind, "heap"))
        return "record for longer, or lower --alloc-period";
    if (str_is(kind, "cpu"))
        return "record for longer, raise -F, or use -e wall for a program that mostly waits";
    return "record for longer";
}

static double share(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static void add_quality(const struct profile *profile, const struct quality *quality, struct buffer *out) {
    double truncated = share(quality->truncated, quality->all);
    double unnamed = share(quality->unnamed, quality->all);
    double lost = share(profile->lost, quality->all + profile->lost);
    buffer_printf(out, "  %.1f%% truncated, %.1f%% unnamed, %.1f%% lost\n", 100 * truncated, 100 * unnamed, 100 * lost);
    if (lost > HIGH_LOST)
        buffer_add(out, "  samples came faster than wick could take them: lower the rate with -F\n");
    if (quality->all < FEW_SAMPLES) {
        buffer_printf(out, "  that is too few samples to trust: %s\n", remedy_for_few_samples(profile));
        return;
    }
    if (truncated > HIGH_TRUNCATED)
        advise_on_truncation(commonest(profile, &quality->reasons), out);
    if (unnamed > HIGH_UNNAMED)
        advise_on_names(commonest(profile, &quality->modules), out);
}

void summary_add(const struct profile *profile, const struct recorder_progress *progress, struct buffer *out) {
    struct quality quality = {0};
    measure_quality(profile, &quality);
    buffer_printf(out, "wick: %s sample%s in %s (%s engine, %u Hz)\n", format_count(quality.all).text,
                  quality.all == 1 ? "" : "s", format_duration((double)progress->elapsed).text, progress->engine,
                  progress->frequency);
    add_hottest(profile, out);
    add_other_kinds(profile, out);
    add_quality(profile, &quality, out);
    map_free(&quality.reasons);
    map_free(&quality.modules);
}

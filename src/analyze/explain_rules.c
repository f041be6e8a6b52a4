#include <math.h>

#include "analyze/event_family.h"
#include "analyze/explain_study.h"

// The shares at which a rule speaks.
#define GC_SHARE 0.05
#define FREQUENT_GC_SHARE 0.01
#define JIT_SHARE 0.10
#define BOXING_SHARE 0.02
#define LOCK_SHARE 0.05
#define WAITING_SHARE 0.6
#define IDLE_CPU_SHARE 0.25
#define BROKEN_SHARE 0.05
#define UNNAMED_SHARE 0.25
#define NEW_SHARE 0.03

enum {
    FREQUENT_GC_PER_SECOND = 20,
    FEWEST_COLLECTIONS = 10,
    REPEATED_DEOPTS = 3,
    // HotSpot lets a trap spring four times before it compiles the method again, so a few are routine.
    REPEATED_JAVA_DEOPTS = 10,
    ENOUGH_SAMPLES = 100,
    MOST_NEW_FUNCTIONS = 3,
};

static double share_of(const struct study *study, amount weight) {
    return (double)(weight / study->total);
}

static const char *kind_of(const struct study *study) {
    return measure_name(study->tree.profile, study->tree.measure);
}

static const char *unit_of(const struct study *study) {
    return measure_unit(study->tree.profile, study->tree.measure);
}

// Adds "12.5% of cpu (1.25 s)".
static void describe_share(const struct study *study, amount weight, struct buffer *out) {
    const char *unit = unit_of(study);
    bool names_itself = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    buffer_printf(out, "%.1f%% of %s (%s%s%s)", 100 * share_of(study, weight), kind_of(study),
                  format_amount(weight, unit).text, names_itself ? "" : " ", names_itself ? "" : unit);
}

// Adds a sentence on which of the user's functions is behind the filter's samples, and returns that function.
static const struct function *blame(const struct study *study, struct filter filter, const char *verb,
                                    struct buffer *out) {
    struct culprit culprit = study_user_code(study, filter);
    if (!culprit.function)
        return NULL;
    buffer_add_char(out, ' ');
    culprit_describe(culprit, out);
    buffer_printf(out, " %s %.0f%% of it.", verb, (double)(100 * culprit.weight / study_weight(study, filter)));
    return culprit.function;
}

static char *take_text(struct buffer *text) {
    return str_copy(buffer_str(text));
}

static void hottest_leaf(struct inquiry *inquiry) {
    const struct study *study = inquiry->main;
    // Where every thread is sampled, the widest leaf of all is wherever the idle helpers sleep.
    bool samples_sleepers = strcmp(kind_of(study), "wall") == 0 || strcmp(kind_of(study), "offcpu") == 0;
    struct filter filter = {.needs_user_code = samples_sleepers};
    struct culprit leaf = study_leaf(study, filter);
    if (!leaf.function) {
        filter.needs_user_code = false;
        leaf = study_leaf(study, filter);
    }
    filter.function = leaf.function;
    struct culprit caller = study_user_code(study, filter);
    bool is_own = caller.function == leaf.function;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s itself takes ", leaf.function->name.data);
    describe_share(study, leaf.weight, &text);
    if (is_own && leaf.line)
        buffer_printf(&text, ", most at line %u", leaf.line);
    AUTO_BUFFER struct buffer callers = {0};
    study_describe_callers(study, caller.function ? caller.stack : leaf.stack, &callers);
    if (callers.length)
        buffer_printf(&text, ". Its heaviest path is %s%s", leaf.function->name.data, buffer_text(&callers));
    buffer_add_char(&text, '.');
    if (!is_own)
        blame(study, filter, "causes", &text);
    const char *remedy = is_own ? "Make it cheaper or call it less often, then record again and compare."
                                : "Start from the nearest caller of your own: ask for less, or keep the results.";
    char *title = xasprintf("Widest leaf: %s", leaf.function->name.data);
    inquiry_report(inquiry, study, leaf.function,
                   (struct finding){"hottest-leaf", title, take_text(&text), remedy, share_of(study, leaf.weight)});
}

struct event_sum {
    size_t count;
    int64_t duration;
};

static struct event_sum sum_events(const struct profile *profile, const char *type) {
    struct event_sum sum = {0};
    VECTOR_FOR_EACH(event, &profile->events) {
        if (event_is(profile, event, type))
            sum = (struct event_sum){sum.count + 1, sum.duration + event->duration};
    }
    return sum;
}

// Names who allocates: from allocation samples, or else from the code that the collector interrupts.
static const struct function *blame_allocation(struct inquiry *inquiry, const struct study **study,
                                               struct buffer *text) {
    const struct study *allocations = inquiry_study_named(inquiry, "alloc");
    struct culprit culprit = allocations ? study_user_code(allocations, (struct filter){0}) : (struct culprit){0};
    if (!culprit.function)
        return blame(*study, (struct filter){CODE_GC}, "sets off", text);
    buffer_add_char(text, ' ');
    culprit_describe(culprit, text);
    buffer_add(text, " allocates most: ");
    describe_share(allocations, culprit.weight, text);
    buffer_add_char(text, '.');
    *study = allocations;
    return culprit.function;
}

static void gc_pressure(struct inquiry *inquiry) {
    const struct study *running = inquiry_running(inquiry);
    struct event_sum pauses = sum_events(inquiry->profile, "gc");
    double duration = (double)inquiry_duration(inquiry);
    amount weight = running ? study_weight(running, (struct filter){CODE_GC}) : 0;
    double paused = duration > 0 ? (double)pauses.duration / duration : 0;
    double share = fmax(running ? share_of(running, weight) : 0, paused);
    bool is_frequent = pauses.count >= FEWEST_COLLECTIONS && duration > 0 &&
                       (double)pauses.count * SECOND / duration >= FREQUENT_GC_PER_SECOND;
    if (share < (is_frequent ? FREQUENT_GC_SHARE : GC_SHARE))
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, "Garbage collection takes ");
    if (weight > 0)
        describe_share(running, weight, &text);
    if (pauses.count)
        buffer_printf(&text, "%s%.1f%% of the time, in %s pauses", weight > 0 ? " and " : "", 100 * paused,
                      format_count(pauses.count).text);
    buffer_add_char(&text, '.');
    const struct study *study = running ? running : inquiry->main;
    const struct function *function = blame_allocation(inquiry, &study, &text);
    const char *remedy = inquiry_study_named(inquiry, "alloc")
                             ? "Reuse objects there, or give the young generation more room."
                             : "Record with -e cpu,alloc to see who allocates; reuse objects or enlarge the heap.";
    inquiry_report(inquiry, study, function ? function : study_entry(study, (struct filter){CODE_GC}).function,
                   (struct finding){"gc-pressure", xstrdup("Garbage collection"), take_text(&text), remedy, share});
}

static void jit_compilation(struct inquiry *inquiry) {
    const struct study *study = inquiry_running(inquiry);
    struct filter filter = {CODE_COMPILER};
    amount weight = study ? study_weight(study, filter) : 0;
    if (!study || share_of(study, weight) < JIT_SHARE)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, "The JIT compiler takes ");
    describe_share(study, weight, &text);
    size_t compilations = sum_events(inquiry->profile, "compile").count;
    if (compilations)
        buffer_printf(&text, " for %s compilations", format_count(compilations).text);
    buffer_add_char(&text, '.');
    const char *remedy = "The program is probably still warming up: leave its start out with --since, or run longer.";
    inquiry_report(
        inquiry, study, study_entry(study, filter).function,
        (struct finding){"jit", xstrdup("JIT compilation"), take_text(&text), remedy, share_of(study, weight)});
}

static void boxing(struct inquiry *inquiry) {
    const struct study *candidates[] = {inquiry_study_named(inquiry, "alloc"), inquiry->main};
    struct filter filter = {CODE_BOXES};
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
        const struct study *study = candidates[i];
        amount weight = study ? study_weight(study, filter) : 0;
        if (!study || share_of(study, weight) < BOXING_SHARE)
            continue;
        const struct function *box = study_leaf(study, filter).function;
        if (box->frame.role != ROLE_TYPE)
            box = study_entry(study, filter).function;
        AUTO_BUFFER struct buffer text = {0};
        buffer_printf(&text, "Boxing numbers (%s) takes ", box->name.data);
        describe_share(study, weight, &text);
        buffer_add_char(&text, '.');
        blame(study, filter, "causes", &text);
        const char *remedy = "Keep the numbers primitive, in an array or a collection made for their type.";
        char *title = xasprintf("Boxing: %s", box->name.data);
        inquiry_report(inquiry, study, box,
                       (struct finding){"boxing", title, take_text(&text), remedy, share_of(study, weight)});
        return;
    }
}

static string_id event_text(const struct profile *profile, const struct event *event, const char *key) {
    const struct field *field = profile_event_field(profile, event, key);
    return field && field->type == FIELD_STRING ? field->string : 0;
}

// JFR calls it a method.
static string_id deoptimised_function(const struct profile *profile, const struct event *event) {
    string_id function = event_text(profile, event, "function");
    return function ? function : event_text(profile, event, "method");
}

// The last deoptimisation of the function that has the most in one process, or NULL.
static const struct event *most_deoptimised(const struct profile *profile, uint64_t *count) {
    struct map counts = {0};
    const struct event *worst = NULL;
    string_id pid_key = 0;
    profile_find_text(profile, "pid", &pid_key);
    VECTOR_FOR_EACH(event, &profile->events) {
        string_id name = event_is(profile, event, "deopt") ? deoptimised_function(profile, event) : 0;
        if (!name)
            continue;
        struct code code = code_classify(profile, &(struct frame){name, event_text(profile, event, "file")});
        if (code.origin == ORIGIN_RUNTIME)
            continue;
        uint64_t key = (uint64_t)name << 32 | profile_label_value(profile, event->labels, pid_key);
        uint64_t seen = ++*map_insert(&counts, key, NULL);
        if (seen >= *count) {
            *count = seen;
            worst = event;
        }
    }
    map_free(&counts);
    return worst;
}

static void repeated_deoptimisation(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    const struct study *study = inquiry->main;
    uint64_t count = 0;
    const struct event *event = most_deoptimised(profile, &count);
    if (!event)
        return;
    string_id name = deoptimised_function(profile, event);
    const struct function *function = NULL;
    bool is_java = false;
    VECTOR_FOR_EACH(candidate, &study->tree.functions) {
        function = !function && candidate->frame.name == name ? candidate : function;
        is_java |= candidate->frame.kind == FRAME_JAVA;
    }
    if (count < (is_java ? REPEATED_JAVA_DEOPTS : REPEATED_DEOPTS))
        return;
    AUTO_FREE struct function_cost *costs = call_tree_costs(&study->tree);
    double share = function ? share_of(study, costs[function - study->tree.functions.items].total) : 0;
    const char *reason = profile_text(profile, event_text(profile, event, "reason"));
    char *text = xasprintf("%s lost its optimised code %s times%s%s. It is in %.1f%% of %s.",
                           profile_text(profile, name), format_count(count).text,
                           *reason ? ", the last time for: " : "", reason, 100 * share, kind_of(study));
    const char *remedy =
        "Give it the same types and object shapes on every call; `wick events --type deopt` lists each.";
    char *title = xasprintf("Deoptimised %s times: %s", format_count(count).text, profile_text(profile, name));
    const struct function unsampled = {profile_string(profile, name), {name}};
    inquiry_report(inquiry, study, function ? function : &unsampled,
                   (struct finding){"deopt", title, text, remedy, share});
}

static void lock_contention(struct inquiry *inquiry) {
    const struct study *waits = inquiry_study_named(inquiry, "lock");
    const struct study *study = waits ? waits : inquiry->main;
    struct filter filter = {waits ? 0 : CODE_CONTENDS};
    amount weight = study_weight(study, filter);
    amount duration = (amount)inquiry_duration(inquiry);
    bool is_timed = waits && duration > 0 && strcmp(unit_of(study), UNIT_NANOSECONDS) == 0;
    double share = is_timed ? (double)(weight / duration) : share_of(study, weight);
    if (share < LOCK_SHARE)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, "Waiting for locks takes ");
    if (is_timed)
        buffer_printf(&text, "%s, over all threads, in a run of %s", format_duration((double)weight).text,
                      format_duration((double)duration).text);
    else
        describe_share(study, weight, &text);
    buffer_add_char(&text, '.');
    const struct function *function = blame(study, filter, "waits for", &text);
    const char *remedy = "Hold the lock for less time, split it, or let fewer threads compete for it.";
    inquiry_report(inquiry, study, function ? function : study_leaf(study, filter).function,
                   (struct finding){"lock-contention", xstrdup("Lock contention"), take_text(&text), remedy, share});
}

// A recording says in a label whether a thread was running; for other files the stack tells.
static amount waiting_weight(const struct study *study, bool needs_user_code) {
    const struct profile *profile = study->tree.profile;
    string_id state_key = 0;
    profile_find_text(profile, "state", &state_key);
    amount weight = 0;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        string_id state = state_key ? profile_label_value(profile, sample->labels, state_key) : 0;
        bool waits = state ? strcmp(profile_text(profile, state), "running") != 0
                           : study->traits[study->tree.node_of_stack[sample->stack]] & (CODE_WAITS | CODE_CONTENDS);
        if (waits && (!needs_user_code || study->user_site[sample->stack] != ROOT_STACK))
            weight += measure_sample(study->tree.measure, sample);
    }
    return weight;
}

static void mostly_waiting(struct inquiry *inquiry) {
    const struct study *wall = inquiry_study_named(inquiry, "wall");
    const struct study *study = wall ? wall : inquiry_running(inquiry);
    if (!study)
        return;
    // Only the threads that run the user's code count, where all are sampled.
    struct filter filter = {.needs_user_code = wall && study_user_code(wall, (struct filter){0}).function};
    amount waited = waiting_weight(study, filter.needs_user_code);
    double share = (double)(waited / study_weight(study, filter));
    if (share < WAITING_SHARE)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "The program waits for %.0f%% of its time instead of computing.", 100 * share);
    filter.traits = CODE_WAITS | CODE_CONTENDS;
    const struct function *function = study_user_code(study, filter).function;
    if (function)
        buffer_printf(&text, " It sleeps most in %s.", function->name.data);
    const char *remedy = "Faster code will not help: find what it waits for with -e offcpu,io,lock.";
    inquiry_report(inquiry, study, function,
                   (struct finding){"waiting", xstrdup("Mostly waiting"), take_text(&text), remedy, share});
}

// The same conclusion from CPU samples alone, which show waiting only by their absence.
static void little_cpu(struct inquiry *inquiry) {
    const struct study *cpu = inquiry_study_named(inquiry, "cpu");
    int64_t duration = inquiry_duration(inquiry);
    if (!cpu || inquiry_study_named(inquiry, "wall") || inquiry->options->is_partial || duration < SECOND / 2 ||
        strcmp(unit_of(cpu), UNIT_NANOSECONDS) != 0 || cpu->total >= IDLE_CPU_SHARE * (amount)duration)
        return;
    char *text = xasprintf("The program used %s of CPU in %s; for the rest it was waiting.",
                           format_duration((double)cpu->total).text, format_duration((double)duration).text);
    const char *remedy = "If it is slow, record with -e wall or -e offcpu to see where it waits.";
    double share = 1 - (double)(cpu->total / (amount)duration);
    inquiry_report(inquiry, cpu, NULL, (struct finding){"waiting", xstrdup("Mostly waiting"), text, remedy, share});
}

static void few_samples(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    amount samples = measure_total(profile, measure_of(profile, inquiry->options->measure.kind, VALUE_SAMPLES));
    if (samples < 1 || samples >= ENOUGH_SAMPLES)
        return;
    // Two standard errors of a share of one half.
    char *text = xasprintf("There are only %s samples, so a share can be off by %.0f points.",
                           format_count(samples).text, fmin(100, 100 / sqrt((double)samples)));
    const char *remedy = "Record for longer, or faster with -F.";
    inquiry_report(inquiry, inquiry->main, NULL, (struct finding){"few-samples", xstrdup("Few samples"), text, remedy});
}

static void broken_stacks(struct inquiry *inquiry) {
    const struct study *study = inquiry->main;
    struct filter filter = {CODE_TRUNCATED};
    double share = share_of(study, study_weight(study, filter));
    if (share < BROKEN_SHARE)
        return;
    const struct function *reason = study_entry(study, filter).function;
    char *text = xasprintf("%.1f%% of the stacks stop before their root, most with %s, so callers' totals are too low.",
                           100 * share, reason->name.data);
    const char *remedy = "`wick doctor -p PID` says what stands in the way.";
    inquiry_report(inquiry, study, reason,
                   (struct finding){"broken-stacks", xstrdup("Broken stacks"), text, remedy, share});
}

static void unnamed_code(struct inquiry *inquiry) {
    const struct study *study = inquiry->main;
    amount weight = 0;
    for (size_t i = 1; i < study->tree.nodes.count; i++) {
        const struct call_node *node = &study->tree.nodes.items[i];
        weight += study->code[node->function].traits & CODE_UNNAMED ? node->self : 0;
    }
    double share = share_of(study, weight);
    if (share < UNNAMED_SHARE)
        return;
    char *text = xasprintf("%.1f%% of the samples end in code that has no name.", 100 * share);
    const char *remedy = "Install the debug symbols, or set DEBUGINFOD_URLS, and record again.";
    inquiry_report(inquiry, study, NULL,
                   (struct finding){"unnamed", xstrdup("Code without names"), text, remedy, share});
}

static void lost_samples(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    amount kept = measure_total(profile, measure_of(profile, inquiry->options->measure.kind, VALUE_SAMPLES));
    double share = (double)((amount)profile->lost / ((amount)profile->lost + kept));
    if (inquiry->options->is_partial || !profile->lost || share < BROKEN_SHARE)
        return;
    char *text =
        xasprintf("%s samples were lost, probably when the machine was busiest.", format_count(profile->lost).text);
    const char *remedy = "Record at a lower rate with -F.";
    inquiry_report(inquiry, inquiry->main, NULL,
                   (struct finding){"lost-samples", xstrdup("Lost samples"), text, remedy, share});
}

static void new_in_range(struct inquiry *inquiry) {
    const struct explain_options *options = inquiry->options;
    if (!options->earlier.profile)
        return;
    AUTO_DIFF struct diff diff = {0};
    diff_build(&diff, options->earlier, (struct diff_side){inquiry->profile, options->measure},
               (struct diff_options){options->keep_lines, .scale = options->earlier_scale});
    unsigned reported = 0;
    VECTOR_FOR_EACH(row, &diff.rows) {
        double share = share_of(inquiry->main, row->after - row->before);
        if (!row->is_significant || share < NEW_SHARE || reported++ >= MOST_NEW_FUNCTIONS)
            continue;
        AUTO_BUFFER struct buffer text = {0};
        buffer_printf(&text, "%s takes ", row->function->name.data);
        describe_share(inquiry->main, row->after, &text);
        if (row->before > 0)
            buffer_printf(&text, ", %.1f times as much as just before.", (double)(row->after / row->before));
        else
            buffer_add(&text, ", and nothing just before.");
        char *title = xasprintf("%s in this range: %s", row->before > 0 ? "Grown" : "New", row->function->name.data);
        const char *remedy = "Look at what started to call it; `wick diff` on the two ranges shows every change.";
        inquiry_report(inquiry, inquiry->main, row->function,
                       (struct finding){"new-in-range", title, take_text(&text), remedy, share});
    }
}

explain_rule *const explain_rules[] = {
    hottest_leaf,    new_in_range,   gc_pressure, jit_compilation, boxing,        repeated_deoptimisation,
    lock_contention, mostly_waiting, little_cpu,  few_samples,     broken_stacks, unnamed_code,
    lost_samples,    NULL,
};

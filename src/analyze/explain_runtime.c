// Rules on what a managed runtime does on the program's behalf.
#include <math.h>

#include "analyze/event_family.h"
#include "analyze/explain_rules.h"

// The shares at which a rule speaks.
#define GC_SHARE 0.05
#define FREQUENT_GC_SHARE 0.01
#define JIT_SHARE 0.10
#define BOXING_SHARE 0.02

enum {
    FREQUENT_GC_PER_SECOND = 20,
    FEWEST_COLLECTIONS = 10,
    REPEATED_DEOPTS = 3,
    // HotSpot lets a trap spring four times before it compiles the method again, so a few are routine.
    REPEATED_JAVA_DEOPTS = 10,
};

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
        return study_blame(*study, (struct filter){CODE_GC}, "sets off", text);
    buffer_add_char(text, ' ');
    culprit_describe(culprit, text);
    buffer_add(text, " allocates most: ");
    study_describe_share(allocations, culprit.weight, text);
    buffer_add_char(text, '.');
    *study = allocations;
    return culprit.function;
}

void rule_gc_pressure(struct inquiry *inquiry) {
    const struct study *running = inquiry_running(inquiry);
    struct event_sum pauses = sum_events(inquiry->profile, "gc");
    double duration = (double)inquiry_duration(inquiry);
    amount weight = running ? study_weight(running, (struct filter){CODE_GC}) : 0;
    double paused = duration > 0 ? (double)pauses.duration / duration : 0;
    double share = fmax(running ? study_share(running, weight) : 0, paused);
    bool is_frequent = pauses.count >= FEWEST_COLLECTIONS && duration > 0 &&
                       (double)pauses.count * SECOND / duration >= FREQUENT_GC_PER_SECOND;
    if (share < (is_frequent ? FREQUENT_GC_SHARE : GC_SHARE))
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, "Garbage collection takes ");
    if (weight > 0)
        study_describe_share(running, weight, &text);
    if (pauses.count)
        buffer_printf(&text, "%s%.1f%% of the time, in %s pauses", weight > 0 ? " and " : "", 100 * paused,
                      format_count(pauses.count).text);
    buffer_add_char(&text, '.');
    const struct study *study = running ? running : inquiry->main;
    const struct function *function = blame_allocation(inquiry, &study, &text);
    const char *remedy = inquiry_study_named(inquiry, "alloc")
                             ? "Reuse objects there, or give the young generation more room."
                             : "Record with -e cpu,alloc to see who allocates; reuse objects or enlarge the heap.";
    inquiry_report(
        inquiry, study, function ? function : study_entry(study, (struct filter){CODE_GC}).function,
        (struct finding){"gc-pressure", xstrdup("Garbage collection"), str_copy(buffer_str(&text)), remedy, share});
}

void rule_jit_compilation(struct inquiry *inquiry) {
    const struct study *study = inquiry_running(inquiry);
    struct filter filter = {CODE_COMPILER};
    amount weight = study ? study_weight(study, filter) : 0;
    if (!study || study_share(study, weight) < JIT_SHARE)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, "The JIT compiler takes ");
    study_describe_share(study, weight, &text);
    size_t compilations = sum_events(inquiry->profile, "compile").count;
    if (compilations)
        buffer_printf(&text, " for %s compilations", format_count(compilations).text);
    buffer_add_char(&text, '.');
    const char *remedy = "The program is probably still warming up: leave its start out with --since, or run longer.";
    inquiry_report(inquiry, study, study_entry(study, filter).function,
                   (struct finding){"jit", xstrdup("JIT compilation"), str_copy(buffer_str(&text)), remedy,
                                    study_share(study, weight)});
}

void rule_boxing(struct inquiry *inquiry) {
    const struct study *candidates[] = {inquiry_study_named(inquiry, "alloc"), inquiry->main};
    struct filter filter = {CODE_BOXES};
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
        const struct study *study = candidates[i];
        amount weight = study ? study_weight(study, filter) : 0;
        if (!study || study_share(study, weight) < BOXING_SHARE)
            continue;
        const struct function *box = study_leaf(study, filter).function;
        if (box->frame.role != ROLE_TYPE)
            box = study_entry(study, filter).function;
        AUTO_BUFFER struct buffer text = {0};
        buffer_printf(&text, "Boxing numbers (%s) takes ", box->name.data);
        study_describe_share(study, weight, &text);
        buffer_add_char(&text, '.');
        study_blame(study, filter, "causes", &text);
        const char *remedy = "Keep the numbers primitive, in an array or a collection made for their type.";
        char *title = xasprintf("Boxing: %s", box->name.data);
        inquiry_report(
            inquiry, study, box,
            (struct finding){"boxing", title, str_copy(buffer_str(&text)), remedy, study_share(study, weight)});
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

void rule_repeated_deoptimisation(struct inquiry *inquiry) {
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
    double share = function ? study_share(study, costs[function - study->tree.functions.items].self) : 0;
    const char *reason = profile_text(profile, event_text(profile, event, "reason"));
    char *text = xasprintf("%s lost its optimised code %s times%s%s. It takes %.1f%% of %s.",
                           profile_text(profile, name), format_count(count).text,
                           *reason ? ", the last time for: " : "", reason, 100 * share, study_kind(study));
    const char *remedy =
        "Give it the same types and object shapes on every call; `wick events --type deopt` lists each.";
    char *title = xasprintf("Deoptimised %s times: %s", format_count(count).text, profile_text(profile, name));
    const struct function unsampled = {profile_string(profile, name), {name}};
    inquiry_report(inquiry, study, function ? function : &unsampled,
                   (struct finding){"deopt", title, text, remedy, share});
}

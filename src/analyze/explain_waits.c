// Rules on time that is not spent computing.
#include "analyze/explain_rules.h"

// The shares at which a rule speaks.
#define LOCK_SHARE 0.05
#define WAITING_SHARE 0.6
#define STARVED_SHARE 0.25
#define IDLE_CPU_SHARE 0.25

void rule_lock_contention(struct inquiry *inquiry) {
    const struct study *waits = inquiry_study_named(inquiry, "lock");
    const struct study *study = waits ? waits : inquiry->main;
    struct filter filter = {waits ? 0 : CODE_CONTENDS};
    // A thread dump has no native frames to show a wait for a lock, but calls nothing else "blocked".
    if (strcmp(profile_metadata(inquiry->profile, "format"), "jstack") == 0)
        filter = (struct filter){.state = "blocked"};
    amount weight = study_weight(study, filter);
    amount duration = (amount)inquiry_duration(inquiry);
    bool is_timed = waits && duration > 0 && strcmp(study_unit(study), UNIT_NANOSECONDS) == 0;
    double share = is_timed ? (double)(weight / duration) : study_share(study, weight);
    if (share < LOCK_SHARE)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, "Waiting for locks takes ");
    if (is_timed)
        buffer_printf(&text, "%s, over all threads, in a run of %s", format_duration((double)weight).text,
                      format_duration((double)duration).text);
    else
        study_describe_share(study, weight, &text);
    buffer_add_char(&text, '.');
    const struct function *function = study_blame(study, filter, "waits for", &text);
    const char *remedy = "Hold the lock for less time, split it, or let fewer threads compete for it.";
    inquiry_report(
        inquiry, study, function ? function : study_leaf(study, filter).function,
        (struct finding){"lock-contention", xstrdup("Lock contention"), str_copy(buffer_str(&text)), remedy, share});
}

enum thread_state {
    STATE_RUNNING,
    STATE_WAITING,
    STATE_RUNNABLE,
    STATE_COUNT
};

// A recording says in a label what a thread was doing; for other files the stack tells.
static enum thread_state state_of(const struct study *study, const struct sample *sample, string_id state_key) {
    const struct profile *profile = study->tree.profile;
    struct str state = profile_string(profile, state_key ? profile_label_value(profile, sample->labels, state_key) : 0);
    if (!state.length)
        return study->traits[study->tree.node_of_stack[sample->stack]] & (CODE_WAITS | CODE_CONTENDS) ? STATE_WAITING
                                                                                                      : STATE_RUNNING;
    if (str_is(state, "runqueue"))
        return STATE_RUNNABLE;
    return str_is(state, "running") ? STATE_RUNNING : STATE_WAITING;
}

// Where every thread is sampled, only those in the user's code count: the runtime's helpers always wait.
static double state_share(const struct study *study, enum thread_state state) {
    const struct profile *profile = study->tree.profile;
    bool needs_user_code = str_is(str_from(study_kind(study)), "wall") &&
                           study_weight(study, (struct filter){.needs_user_code = true}) > 0;
    string_id state_key = 0;
    profile_find_text(profile, "state", &state_key);
    amount weights[STATE_COUNT] = {0};
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (sample->kind == study->tree.measure.kind && (!needs_user_code || study->user_site[sample->stack]))
            weights[state_of(study, sample, state_key)] += measure_sample(study->tree.measure, sample);
    }
    return (double)(weights[state] / (weights[STATE_RUNNING] + weights[STATE_WAITING] + weights[STATE_RUNNABLE]));
}

void rule_mostly_waiting(struct inquiry *inquiry) {
    const struct study *wall = inquiry_study_named(inquiry, "wall");
    const struct study *study = wall ? wall : inquiry_running(inquiry);
    double share = study ? state_share(study, STATE_WAITING) : 0;
    if (share < WAITING_SHARE)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "The program waits for %.0f%% of its time instead of computing.", 100 * share);
    const struct function *function = study_user_code(study, (struct filter){CODE_WAITS | CODE_CONTENDS}).function;
    if (function)
        buffer_printf(&text, " It sleeps most in %s.", function->name.data);
    const char *remedy = "Faster code will not help: find what it waits for with -e offcpu,io,lock.";
    inquiry_report(inquiry, study, function,
                   (struct finding){"waiting", xstrdup("Mostly waiting"), str_copy(buffer_str(&text)), remedy, share});
}

void rule_starved(struct inquiry *inquiry) {
    const struct study *wall = inquiry_study_named(inquiry, "wall");
    double share = wall ? state_share(wall, STATE_RUNNABLE) : 0;
    if (share < STARVED_SHARE)
        return;
    char *text = xasprintf("For %.0f%% of its time the program is ready to run but gets no CPU.", 100 * share);
    const char *remedy = "Look for other load on the machine, a CPU quota, or more busy threads than cores.";
    inquiry_report(inquiry, wall, NULL, (struct finding){"starved", xstrdup("Waiting for a CPU"), text, remedy, share});
}

// CPU samples alone show waiting only by their absence.
void rule_little_cpu(struct inquiry *inquiry) {
    const struct study *cpu = inquiry_study_named(inquiry, "cpu");
    int64_t duration = inquiry_duration(inquiry);
    if (!cpu || inquiry_study_named(inquiry, "wall") || inquiry->options->is_partial || duration < SECOND / 2 ||
        strcmp(study_unit(cpu), UNIT_NANOSECONDS) != 0 || cpu->total >= IDLE_CPU_SHARE * (amount)duration)
        return;
    char *text = xasprintf("The program used %s of CPU in %s; for the rest it was waiting.",
                           format_duration((double)cpu->total).text, format_duration((double)duration).text);
    const char *remedy = "If it is slow, record with -e wall or -e offcpu to see where it waits.";
    double share = 1 - (double)(cpu->total / (amount)duration);
    inquiry_report(inquiry, cpu, NULL, (struct finding){"waiting", xstrdup("Mostly waiting"), text, remedy, share});
}

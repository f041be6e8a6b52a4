// Raw samples into the model.
#include "record/state.h"

#include "record/waits.h"
#include "target/unwind.h"

struct wait_words {
    const char *frame;
    const char *state; // the label's value
};

static const struct wait_words words_by_reason[] = {
    [WAITING_NOT] = {NULL, "running"},          [WAITING_RUN_QUEUE] = {"[run queue]", "runqueue"},
    [WAITING_SLEEP] = {"[sleep]", "blocked"},   [WAITING_FUTEX] = {"[lock]", "blocked"},
    [WAITING_IO] = {"[I/O]", "blocked"},        [WAITING_POLL] = {"[poll]", "idle"},
    [WAITING_CHILD] = {"[child]", "blocked"},   [WAITING_DISK] = {"[disk]", "blocked"},
    [WAITING_OTHER] = {"[blocked]", "blocked"},
};
static const struct wait_words idle_words = {"[condition]", "idle"};

static enum walk_end walk_remainder(struct recorder *recorder, struct subject *subject, const struct raw_sample *sample,
                                    size_t walked, size_t *count) {
    const struct walk_remainder *rest = sample->remainder;
    struct stack_copy copy = {rest->stack_address, rest->stack, rest->stack_size};
    return process_walk_copy(&subject->target.process, &rest->registers, copy, recorder->frames + walked,
                             WALK_MAX_FRAMES - walked, count);
}

static struct raw_stack finish_walk(struct recorder *recorder, struct subject *subject,
                                    const struct raw_sample *sample) {
    struct raw_stack raw = {sample->frames, sample->frame_count, sample->end, sample->time_ns};
    if (!sample->remainder || raw.count >= WALK_MAX_FRAMES)
        return raw;
    if (raw.count)
        memcpy(recorder->frames, raw.frames, raw.count * sizeof *raw.frames);
    size_t added = 0;
    raw.end = walk_remainder(recorder, subject, sample, raw.count, &added);
    if (raw.end == WALK_END_UNKNOWN_CODE && subject->maps_turn != recorder->turn) {
        subject->maps_turn = recorder->turn;
        target_read_mappings(&subject->target, true);
        subjects_activate(recorder, subject);
        raw.end = walk_remainder(recorder, subject, sample, raw.count, &added);
    }
    raw.frames = recorder->frames;
    raw.count += added;
    return raw;
}

static stack_id user_stack(struct recorder *recorder, struct subject *subject, const struct raw_sample *sample) {
    struct raw_stack raw = finish_walk(recorder, subject, sample);
    if (subject->target.is_kernel_thread)
        raw.end = WALK_END_COMPLETE;
    return namer_user_stack(&recorder->namer, &subject->target, &subject->names, &raw);
}

static stack_id push_named(struct recorder *recorder, stack_id stack, const struct named_frame *frame) {
    return profile_push(recorder->profile, stack, namer_add_frame(&recorder->namer, frame));
}

static stack_id push_kernel(struct namer *namer, stack_id stack, const struct raw_sample *sample) {
    if (sample->kernel_count == 0)
        return stack;
    size_t hidden =
        sample->kind == KIND_CPU ? 0 : namer_count_tracing_frames(namer, sample->kernel, sample->kernel_count);
    return namer_push_kernel(namer, stack, sample->kernel + hidden, sample->kernel_count - hidden);
}

static void add(struct recorder *recorder, struct subject *subject, const struct raw_sample *raw, stack_id stack,
                const char *state) {
    if (!kinds_have(recorder->options->kinds, raw->kind))
        return;
    struct sample sample = {
        .time = recorder_time(recorder, (int64_t)raw->time_ns),
        .stack = stack,
        .labels = labels_of_thread(recorder, subject, raw->tid, raw->thread_name, state),
        .weight = raw->weight,
        .count = MAX(raw->count, 1),
        .bytes = raw->kind == KIND_IO ? raw->second : 0,
        .kind = recorder->kinds[raw->kind],
    };
    profile_add_sample(recorder->profile, sample);
    recorder->sample_count += sample.count;
}

static bool is_contention(struct recorder *recorder, struct subject *subject, stack_id stack) {
    bool added = false;
    uint64_t *class = map_insert(&recorder->wait_classes, stack, &added);
    if (added)
        *class = wait_classify(recorder->profile, &subject->target, stack);
    return *class == WAIT_LOCK;
}

void samples_on_raw(void *context, const struct raw_sample *sample) {
    struct recorder *recorder = context;
    const char *name = sample->tid == sample->pid ? sample->thread_name : NULL;
    struct subject *subject = subjects_for_sample(recorder, sample->pid, name, sample->time_ns);
    if (!subject)
        return;
    stack_id stack = user_stack(recorder, subject, sample);
    const struct wait_words *words = &words_by_reason[MIN(sample->waiting, WAITING_OTHER)];
    if ((sample->waiting == WAITING_FUTEX || sample->kind == KIND_LOCK) && !is_contention(recorder, subject, stack))
        words = &idle_words;
    if (sample->kind == KIND_LOCK && words == &idle_words)
        return;
    stack = push_kernel(&recorder->namer, stack, sample);
    bool shows_state = sample->kind == KIND_WALL || sample->kind == KIND_OFFCPU;
    if (sample->kind == KIND_OFFCPU && words->frame)
        stack = push_named(recorder, stack, &(struct named_frame){.function = words->frame, .role = ROLE_TYPE});
    add(recorder, subject, sample, stack, shows_state ? words->state : NULL);
}

void samples_on_runtime(void *context, const struct runtime_sample *sample) {
    struct recorder *recorder = context;
    struct subject *subject = subjects_find(recorder, sample->pid);
    if (!subject)
        return;
    struct raw_sample raw = {.time_ns = sample->time_ns,
                             .tid = sample->tid,
                             .kind = sample->kind,
                             .weight = sample->weight,
                             .second = sample->second,
                             .frames = sample->raw,
                             .frame_count = sample->raw_count,
                             .end = sample->end};
    stack_id stack = user_stack(recorder, subject, &raw);
    for (size_t i = sample->named_count; i-- > 0;)
        stack = push_named(recorder, stack, &sample->named[i]);
    add(recorder, subject, &raw, stack, NULL);
}

void samples_on_lost(void *context, uint64_t count) {
    struct recorder *recorder = context;
    recorder->profile->lost += count;
    recorder->lost_count += count;
}

stack_id recorder_name_stack(struct recorder *recorder, struct process *process, const struct raw_sample *sample,
                             const struct named_frame *leaf) {
    recorder->keeps_ids |= kinds_have(recorder->options->kinds, KIND_HEAP);
    stack_id stack = user_stack(recorder, subject_of(process), sample);
    return leaf ? push_named(recorder, stack, leaf) : stack;
}

void recorder_add_sample(struct recorder *recorder, struct process *process, const struct raw_sample *sample,
                         stack_id stack) {
    add(recorder, subject_of(process), sample, stack, NULL);
}

// `alloc` and `heap` from the allocations that a launched command samples itself.
#include "object/object.h"
#include "record/alloc_channel.h"
#include "record/alloc_walk.h"
#include "record/state.h"
#include "runtime/alloc_weight.h"
#include "target/procfs.h"

enum {
    MAX_THINNING = 31,
    MAX_ANCESTORS = 256
};

// The last sample that took a cell of the live set. It is live while the cell still holds its key.
struct followed {
    uint64_t key, time_ns;
    struct alloc_weight weight;
    uint32_t cell, process_number;
    pid_t pid, tid;
    stack_id stack;
};

struct allocations {
    struct feed *feed;
    struct alloc_channel channel;
    VECTOR(struct followed) followed;
    struct map by_cell; // an index into `followed`
    pid_t only_pid;     // while one process is being finished
    bool has_explained;
    struct read_memo memo;
    uint64_t memo_started_ns;
    struct walk_frame frames[WALK_MAX_FRAMES];
};

static struct error *open_feed(struct feed *feed, struct launch_plan *plan) {
    struct allocations *all = feed->state = xcalloc(1, sizeof(*all));
    all->feed = feed;
    if (!plan)
        return NULL;
    struct alloc_request request = {feed->alloc_period, feed->recorder->options->is_alloc_period_fixed,
                                    kinds_have(feed->kinds, KIND_HEAP)};
    TRY(alloc_channel_open(&all->channel, plan, request));
    feed->descriptor = all->channel.wake_fd;
    return NULL;
}

// A target can write any pid into a slot, and must not get another's process recorded.
static bool is_our_descendant(pid_t pid) {
    struct process_stat stat;
    for (int i = 0; i < MAX_ANCESTORS && pid > 0 && procfs_read_stat(pid, &stat); i++) {
        if (stat.parent == getpid())
            return true;
        pid = stat.parent;
    }
    return false;
}

static struct subject *subject_for(const struct allocations *all, const struct channel_sample *sample) {
    struct recorder *recorder = all->feed->recorder;
    struct subject *known = subjects_find(recorder, sample->pid);
    if (all->only_pid || (known && (known->exit_time || recorder->stopped_at)))
        return known;
    if (!known && (recorder->stopped_at || !is_our_descendant(sample->pid)))
        return NULL;
    // The command can allocate before wick has noted the time of its release, but not before its exec.
    return subjects_for_sample(recorder, sample->pid, NULL, (uint64_t)recorder->now);
}

static stack_id name_stack(struct allocations *all, struct subject *subject, const struct channel_sample *sample,
                           struct cursor pieces) {
    struct recorder *recorder = all->feed->recorder;
    struct process *process = &subject->target.process;
    struct raw_sample raw = {.time_ns = sample->time_ns, .pid = sample->pid, .tid = sample->tid};
    // What was read before the sample was taken may have changed by then.
    if (sample->time_ns >= all->memo_started_ns) {
        all->memo.batch++;
        all->memo_started_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    }
    raw.end = alloc_walk(process, &all->memo, sample, pieces, all->frames, &raw.frame_count);
    if (raw.end == WALK_END_UNKNOWN_CODE && subject->maps_turn != recorder->turn) {
        subject->maps_turn = recorder->turn;
        target_read_mappings(&subject->target, true);
        subjects_settle(recorder, subject);
        raw.end = alloc_walk(process, &all->memo, sample, pieces, all->frames, &raw.frame_count);
    }
    size_t own = alloc_count_own_frames(process, sample, all->frames, raw.frame_count);
    raw.frames = all->frames + own;
    raw.frame_count -= own;
    struct named_frame type = {.function = sample->type, .kind = FRAME_OTHER, .role = ROLE_TYPE};
    return recorder_name_stack(recorder, process, &raw, sample->type[0] ? &type : NULL);
}

static void add_sample(struct allocations *all, struct process *process, enum sample_kind kind,
                       const struct followed *allocation) {
    struct raw_sample raw = {.time_ns = allocation->time_ns,
                             .pid = allocation->pid,
                             .tid = allocation->tid,
                             .kind = kind,
                             .weight = allocation->weight.bytes,
                             .second = allocation->weight.objects};
    recorder_add_sample(all->feed->recorder, process, &raw, allocation->stack);
}

// Slots are read in no order, so a cell's earlier tenant may come after its later one.
static void follow(struct allocations *all, const struct followed *allocation) {
    if (!allocation->key || allocation->cell >= LIVE_CELLS)
        return;
    bool is_new;
    uint64_t *index = map_insert(&all->by_cell, allocation->cell, &is_new);
    if (is_new) {
        *index = all->followed.count;
        vector_push(&all->followed, *allocation);
    } else if (all->followed.items[*index].time_ns <= allocation->time_ns) {
        all->followed.items[*index] = *allocation;
    }
}

static bool take_slot(void *context, const void *slot, size_t size) {
    struct allocations *all = context;
    struct channel_sample sample;
    memcpy(&sample, slot, sizeof(sample));
    if (all->only_pid && sample.pid != all->only_pid)
        return false;
    sample.type[sizeof(sample.type) - 1] = '\0';
    struct subject *subject = subject_for(all, &sample);
    if (!subject) {
        samples_on_lost(all->feed->recorder, 1);
        return true;
    }
    uint64_t period = all->feed->alloc_period << MIN(sample.widening, CHANNEL_MOST_WIDENING);
    struct followed allocation = {
        .key = sample.live_key,
        .time_ns = sample.time_ns,
        .weight =
            alloc_weight_of(sample.size, sample.was_certain ? 0 : period, 1U << MIN(sample.thinning, MAX_THINNING)),
        .cell = sample.live_cell,
        .process_number = sample.process_number,
        .pid = sample.pid,
        .tid = sample.tid,
        .stack =
            name_stack(all, subject, &sample, cursor_over((const char *)slot + sizeof(sample), size - sizeof(sample))),
    };
    add_sample(all, &subject->target.process, KIND_ALLOC, &allocation);
    follow(all, &allocation);
    return true;
}

// The other runtimes say for themselves what they cannot do.
static bool relies_on_library(struct process *process) {
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct object *object = process->mappings[i].object;
        if (object && object_info(object)->go_version[0])
            return false;
    }
    return process->mapping_count &&
           (process->walk->runtime == WALK_RUNTIME_NONE || process->walk->runtime == WALK_RUNTIME_PYTHON);
}

static void explain_attached(struct feed *feed, struct process *process) {
    if (relies_on_library(process))
        recorder_warn(feed->recorder, "the allocations of C, C++, Rust and CPython cannot be sampled by attaching; "
                                      "launch the program instead: wick record -e alloc,heap -- COMMAND");
}

// The user should not have to wait for the end of a long recording to hear that it is empty.
static void explain_early(struct allocations *all) {
    struct recorder *recorder = all->feed->recorder;
    if (all->has_explained || recorder->now - recorder->started_at < SECOND)
        return;
    all->has_explained = true;
    MAP_FOR_EACH(entry, &recorder->subjects)
        explain_attached(all->feed, &((struct subject *)entry->pointer)->target.process);
}

static void poll_feed(struct feed *feed) {
    struct allocations *all = feed->state;
    if (!all->channel.shared) {
        explain_early(all);
        return;
    }
    alloc_channel_drain(&all->channel, take_slot, all);
    samples_on_lost(feed->recorder, atomic_exchange(&all->channel.shared->lost, 0));
}

// That of the program which the process ran last.
static uint32_t latest_number(const struct channel *channel, pid_t pid) {
    uint32_t last = channel->process_count;
    for (uint32_t age = 0; age < MIN(last, PROCESS_NUMBERS); age++) {
        if (channel->pids[(last - age) % PROCESS_NUMBERS] == pid)
            return last - age;
    }
    return 0;
}

static void add_live_allocations(struct allocations *all, struct process *process) {
    struct channel *channel = all->channel.shared;
    uint32_t number = all->followed.count ? latest_number(channel, process->pid) : 0;
    VECTOR_FOR_EACH(allocation, &all->followed) {
        if (allocation->pid != process->pid || !allocation->key)
            continue;
        uint64_t key = TAKE_LEAVING(allocation->key, 0);
        bool is_live = atomic_compare_exchange_strong(&channel->live[allocation->cell], &key, 0);
        if (is_live && allocation->process_number == number)
            add_sample(all, process, KIND_HEAP, allocation);
    }
}

static void finish_process(struct feed *feed, struct process *process) {
    struct allocations *all = feed->state;
    // News of an exec can come after the new program's first samples, so the numbers tell the two apart instead.
    if (all->only_pid || !(process->exited || feed->recorder->stopped_at))
        return;
    if (!all->channel.shared) {
        explain_attached(feed, process);
        return;
    }
    if (process->pid == feed->recorder->command.pid && !all->channel.shared->process_count &&
        relies_on_library(process))
        recorder_warn(feed->recorder, "the command did not load wick's allocation sampler: it is static, set-user-ID "
                                      "or not x86-64; link it dynamically");
    all->only_pid = process->pid;
    alloc_channel_visit(&all->channel, take_slot, all);
    all->only_pid = 0;
    add_live_allocations(all, process);
}

static void close_feed(struct feed *feed) {
    struct allocations *all = feed->state;
    if (!all)
        return;
    alloc_channel_close(&all->channel);
    vector_free(&all->followed);
    map_free(&all->by_cell);
    free(TAKE(feed->state));
}

const struct feed_type feed_alloc = {
    .kinds = KIND_BIT(KIND_ALLOC) | KIND_BIT(KIND_HEAP),
    .open = open_feed,
    .poll = poll_feed,
    .finish_process = finish_process,
    .close = close_feed,
};

#include "format/jfr/events.h"

#include "base/hash.h"
#include "base/units.h"
#include "codec/java_names.h"
#include "format/jfr/constants.h"
#include "format/jfr/fields.h"
#include "format/jfr/stacks.h"

enum sample_rule {
    AS_GIVEN,
    EXECUTION, // these three weigh their period
    NATIVE_METHOD,
    WALL,
    CPU_TIME, // these two give way to another type that measures the same
    TLAB,
    CONTENDED, // also counts as time off the CPU
    PARK,      // contention or idleness, by what it parks on
    IDLE,
};

static const struct sampler {
    const char *event, *kind, *unit;
    const char *weight, *bytes, *leaf_class; // fields
    enum sample_rule rule;
} samplers[] = {
    {"jdk.ExecutionSample", "cpu", UNIT_NANOSECONDS, .rule = EXECUTION},
    {"jdk.CPUTimeSample", "cpu", UNIT_NANOSECONDS, "samplingPeriod", .rule = CPU_TIME},
    {"jdk.NativeMethodSample", "native", UNIT_NANOSECONDS, .rule = NATIVE_METHOD},
    {"profiler.WallClockSample", "wall", UNIT_NANOSECONDS, "samples", .rule = WALL},
    {"jdk.ObjectAllocationSample", "alloc", UNIT_BYTES, "weight", .leaf_class = "objectClass"},
    {"jdk.ObjectAllocationInNewTLAB", "alloc", UNIT_BYTES, "tlabSize", NULL, "objectClass", TLAB},
    {"jdk.ObjectAllocationOutsideTLAB", "alloc", UNIT_BYTES, "allocationSize", NULL, "objectClass", TLAB},
    {"profiler.LiveObject", "heap", UNIT_BYTES, "allocationSize", .leaf_class = "objectClass"},
    {"profiler.Malloc", "malloc", UNIT_BYTES, .weight = "size"},
    {"jdk.JavaMonitorEnter", "lock", UNIT_NANOSECONDS, "duration", .rule = CONTENDED},
    {"profiler.NativeLock", "lock", UNIT_NANOSECONDS, "duration", .rule = CONTENDED},
    {"jdk.ThreadPark", "lock", UNIT_NANOSECONDS, "duration", NULL, "parkedClass", PARK},
    {"jdk.JavaMonitorWait", "offcpu", UNIT_NANOSECONDS, "duration", .rule = IDLE},
    {"jdk.ThreadSleep", "offcpu", UNIT_NANOSECONDS, "duration", .rule = IDLE},
    {"jdk.FileRead", "io", UNIT_NANOSECONDS, "duration", .bytes = "bytesRead"},
    {"jdk.FileWrite", "io", UNIT_NANOSECONDS, "duration", .bytes = "bytesWritten"},
    {"jdk.FileForce", "io", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.SocketRead", "io", UNIT_NANOSECONDS, "duration", .bytes = "bytesRead"},
    {"jdk.SocketWrite", "io", UNIT_NANOSECONDS, "duration", .bytes = "bytesWritten"},
};

enum slot {
    TIME,
    DURATION,
    THREAD,
    STACK,
    WEIGHT,
    BYTES,
    CLASS,
    SLOT_COUNT,
};

enum {
    PREFETCH_DISTANCE = 2,  // in tallies
    MAX_PLANNED_FIELDS = 16 // those that fill slots come first in every event
};

// Samples that are alike in the keys of their thread, stack and class.
struct tally {
    uint64_t thread, stack, class;
    uint64_t count, weight, bytes;
};

struct jfr_plan {
    string_id name;
    const struct jfr_field *fields[SLOT_COUNT]; // NULL where the type has none
    uint8_t positions[SLOT_COUNT]; // among the values read, which count from one: the first stands for no field
    size_t field_count;            // how many must be read to fill them
    const struct sampler *sampler;
    const char *kind_name, *unit;
    kind_id kind;   // NO_KIND until its first sample
    int64_t period; // what the weight is multiplied by
    // Where times are not kept, samples are summed up here before their keys are looked up.
    VECTOR(struct tally) tallies;
    struct id_index tally_index;
};

void jfr_read_setting(struct jfr_chunk *chunk, struct jfr_settings *settings, const struct jfr_type *type,
                      struct cursor body) {
    uint64_t id = 0;
    jfr_get(type, body, "id", &id);
    const struct jfr_type *subject = map_get_pointer(&chunk->metadata.by_id, id);
    struct str name = profile_string(chunk->profile, jfr_text_of(chunk, type, body, "name"));
    struct str value = profile_string(chunk->profile, jfr_text_of(chunk, type, body, "value"));
    bool is_execution = subject && strcmp(subject->name, "jdk.ExecutionSample") == 0;
    if (is_execution && str_is(name, "event") && value.length)
        settings->is_other_clock = !str_starts_with(value, "cpu") && !str_ends_with(value, "timer");
    // The JDK writes "20 ms". async-profiler writes ns, and 0 for its default.
    int64_t period = 0;
    struct str number = str_take_word(&value);
    AUTO_FREE char *duration =
        xasprintf("%.*s%.*s", STR_ARG(number), STR_ARG(value.length ? str_trim(value) : STR("ns")));
    error_free(parse_duration(duration, &period));
    if (is_execution && str_is(name, "interval"))
        settings->execution_period_ns = period > 0 ? period : 10 * MILLISECOND;
    else if (is_execution && str_is(name, "wall"))
        settings->wall_period_ns = period > 0 ? period : 50 * MILLISECOND;
    else if (is_execution && str_is(name, "period") && period > 0)
        settings->execution_period_ns = period;
    else if (subject && strcmp(subject->name, "jdk.NativeMethodSample") == 0 && str_is(name, "period") && period > 0)
        settings->native_period_ns = period;
}

static void plan_slot(struct jfr_plan *plan, const struct jfr_type *type, enum slot slot, const char *name) {
    size_t index = jfr_field_index(type, name);
    if (index >= MAX_PLANNED_FIELDS || type->fields.items[index].is_array)
        return;
    plan->fields[slot] = &type->fields.items[index];
    plan->positions[slot] = (uint8_t)(index + 1);
    plan->field_count = MAX(plan->field_count, index + 1);
}

static int64_t period_of(const struct jfr_settings *settings, enum sample_rule rule) {
    switch (rule) {
    case EXECUTION:
        return settings->is_other_clock ? 0 : settings->execution_period_ns;
    case NATIVE_METHOD:
        return settings->native_period_ns;
    case WALL:
        return settings->wall_period_ns ? settings->wall_period_ns : settings->execution_period_ns;
    default:
        return 1;
    }
}

static void plan_samples(struct jfr_plan *plan, const struct jfr_type *type, const struct sampler *sampler,
                         const struct jfr_settings *settings) {
    plan->sampler = sampler;
    plan_slot(plan, type, WEIGHT, sampler->weight);
    plan_slot(plan, type, BYTES, sampler->bytes);
    plan_slot(plan, type, CLASS, sampler->leaf_class);
    int64_t period = period_of(settings, sampler->rule);
    plan->period = period ? period : 1;
    plan->unit = period ? sampler->unit : UNIT_SAMPLES;
    plan->kind = NO_KIND;
    plan->kind_name = sampler->kind;
    if (sampler->rule == CPU_TIME && settings->has_execution_samples)
        plan->kind_name = "cpu-time";
    if (sampler->rule == TLAB && settings->has_allocation_samples)
        plan->kind_name = "alloc-tlab";
}

static bool has_events(const struct jfr_chunk *chunk, const char *name) {
    const struct jfr_type *type = jfr_type_named(&chunk->metadata, name);
    return type && type->event_count > 0;
}

struct jfr_plan *jfr_plan_events(struct jfr_chunk *chunk, struct jfr_settings *settings) {
    settings->has_execution_samples |= has_events(chunk, "jdk.ExecutionSample");
    settings->has_allocation_samples |= has_events(chunk, "jdk.ObjectAllocationSample");
    bool keeps_events = chunk->profile->keep & KEEP_EVENTS;
    struct jfr_plan *plans = xcalloc(chunk->metadata.types.count + 1, sizeof *plans);
    for (size_t i = 0; i < chunk->metadata.types.count; i++) {
        struct jfr_type *type = chunk->metadata.types.items[i];
        struct jfr_plan *plan = &plans[i];
        type->plan = NULL;
        if (type->event_count == 0)
            continue;
        plan->name = profile_add_text(chunk->profile, type->name);
        plan_slot(plan, type, TIME, "startTime");
        plan_slot(plan, type, DURATION, "duration");
        plan_slot(plan, type, THREAD, "eventThread");
        plan_slot(plan, type, THREAD, "sampledThread");
        plan_slot(plan, type, STACK, "stackTrace");
        for (const struct sampler *sampler = samplers; sampler < samplers + ARRAY_SIZE(samplers); sampler++) {
            if (strcmp(type->name, sampler->event) == 0)
                plan_samples(plan, type, sampler, settings);
        }
        if (!keeps_events)
            profile_count_events(chunk->profile, plan->name, type->event_count);
        if (keeps_events || plan->sampler)
            type->plan = plan;
    }
    return plans;
}

static kind_id kind_of(struct profile *profile, struct jfr_plan *plan) {
    if (UNLIKELY(plan->kind == NO_KIND)) {
        plan->kind = profile_add_kind(profile, str_from(plan->kind_name), str_from(plan->unit));
        // The default is the CPU, and a wait only when there is nothing else.
        const char *before = profile_text(profile, profile->kinds.items[profile->default_kind].name);
        if (strcmp(before, "cpu") != 0 &&
            (strcmp(plan->kind_name, "cpu") == 0 || strcmp(before, "offcpu") == 0 || strcmp(before, "native") == 0))
            profile->default_kind = plan->kind;
    }
    return plan->kind;
}

static labels_id labels_of(struct jfr_chunk *chunk, const struct jfr_plan *plan, uint64_t thread) {
    return thread ? jfr_thread_labels(chunk, plan->fields[THREAD], thread) : chunk->process_labels;
}

static int64_t time_of(const struct jfr_chunk *chunk, const struct jfr_plan *plan, const uint64_t *values,
                       enum slot slot) {
    return plan->fields[slot] ? jfr_time(chunk, plan->fields[slot], values[plan->positions[slot]]) : NO_TIME;
}

static void add_wait(struct profile *profile, struct jfr_plan *plan, struct sample sample, bool is_contended) {
    if (profile->keep & KEEP_LABELS)
        sample.labels =
            profile_with_label(profile, sample.labels, "state", is_contended ? STR("blocked") : STR("idle"));
    if (is_contended) {
        sample.kind = (uint16_t)kind_of(profile, plan);
        profile_add_sample(profile, sample);
    }
    sample.kind = (uint16_t)profile_add_kind(profile, STR("offcpu"), STR(UNIT_NANOSECONDS));
    profile_add_sample(profile, sample);
}

static void add_sample(struct jfr_chunk *chunk, struct jfr_settings *settings, struct jfr_plan *plan,
                       const struct tally *tally, int64_t time) {
    struct profile *profile = chunk->profile;
    enum sample_rule rule = plan->sampler->rule;
    struct sample sample = {
        .time = time,
        .stack = tally->stack ? jfr_stack(chunk, plan->fields[STACK], tally->stack) : ROOT_STACK,
        .labels = labels_of(chunk, plan, tally->thread),
        .weight = (amount)tally->weight * plan->period,
        .count = rule == WALL ? tally->weight : tally->count,
        .bytes = tally->bytes,
    };
    if (sample.stack == ROOT_STACK && chunk->is_cut && tally->stack) {
        settings->lost_to_cut += tally->count;
        return;
    }
    if (sample.stack == ROOT_STACK) {
        frame_id frame = profile_add_named_frame(profile, STR("[no stack]"), FRAME_OTHER, ROLE_TRUNCATED);
        sample.stack = profile_push(profile, ROOT_STACK, frame);
    }
    string_id class_name = plan->fields[CLASS] ? jfr_text(chunk, plan->fields[CLASS], tally->class) : 0;
    if (rule >= CONTENDED) {
        add_wait(profile, plan, sample,
                 rule == CONTENDED || (rule == PARK && java_class_is_lock(profile_string(profile, class_name))));
        return;
    }
    if (class_name) {
        struct frame type = {.name = class_name, .kind = FRAME_JAVA, .role = ROLE_TYPE};
        sample.stack = profile_push(profile, sample.stack, profile_add_frame(profile, type));
    }
    sample.kind = (uint16_t)kind_of(profile, plan);
    profile_add_sample(profile, sample);
}

static struct tally tally_of(const struct jfr_chunk *chunk, const struct jfr_plan *plan, const uint64_t *values) {
    const struct jfr_field *weight_field = plan->fields[WEIGHT];
    int64_t weight = weight_field ? (int64_t)values[plan->positions[WEIGHT]] : 1;
    if (weight_field && weight_field->meaning == JFR_TIMESPAN)
        weight = jfr_time(chunk, weight_field, (uint64_t)weight);
    return (struct tally){
        .thread = chunk->profile->keep & KEEP_LABELS ? values[plan->positions[THREAD]] : 0,
        .stack = values[plan->positions[STACK]],
        .class = values[plan->positions[CLASS]],
        .count = 1,
        .weight = (uint64_t)MAX(weight, 0),
        .bytes = (uint64_t)MAX((int64_t)values[plan->positions[BYTES]], 0),
    };
}

static void sum_up(struct jfr_plan *plan, struct tally tally) {
    uint64_t hash = hash_u64(tally.stack ^ tally.class << 20 ^ tally.thread << 44);
    struct id_probe probe = id_index_probe(&plan->tally_index, hash);
    for (uint32_t id; id_probe_next(&probe, &id);) {
        struct tally *sum = &plan->tallies.items[id];
        if (sum->stack == tally.stack && sum->class == tally.class && sum->thread == tally.thread) {
            sum->count++;
            sum->weight += tally.weight;
            sum->bytes += tally.bytes;
            return;
        }
    }
    id_index_add(&plan->tally_index, &probe, (uint32_t)plan->tallies.count);
    vector_push(&plan->tallies, tally);
}

static bool keep_event(struct jfr_chunk *chunk, const struct jfr_type *type, const uint64_t *values,
                       struct cursor body) {
    const struct jfr_plan *plan = type->plan;
    uint64_t stack = values[plan->positions[STACK]];
    int64_t duration = time_of(chunk, plan, values, DURATION);
    struct event event = {
        .time = time_of(chunk, plan, values, TIME),
        .duration = MAX(duration, 0),
        .type = plan->name,
        .labels = labels_of(chunk, plan, values[plan->positions[THREAD]]),
        .stack = stack ? jfr_stack(chunk, plan->fields[STACK], stack) : ROOT_STACK,
    };
    AUTO_VECTOR jfr_field_vector fields = {0};
    VECTOR_FOR_EACH(field, &type->fields) {
        if (field == plan->fields[TIME] || field == plan->fields[DURATION] || field == plan->fields[STACK])
            jfr_read_field(field, &body);
        else
            jfr_flatten_field(chunk, field, &body, &fields);
    }
    if (!body.failed)
        profile_add_event(chunk->profile, event, fields.items, fields.count);
    return !body.failed;
}

bool jfr_add_event(struct jfr_chunk *chunk, struct jfr_settings *settings, const struct jfr_type *type,
                   struct cursor *body) {
    struct jfr_plan *plan = type->plan;
    unsigned keep = chunk->profile->keep;
    const struct cursor start = *body;
    uint64_t values[1 + MAX_PLANNED_FIELDS];
    values[0] = 0;
    if (type->is_all_numbers)
        jfr_numbers(body, chunk->bytes.end, values + 1, plan->field_count);
    for (size_t i = 0; !type->is_all_numbers && i < plan->field_count; i++)
        values[i + 1] = jfr_read_field(&type->fields.items[i], body);
    if (body->failed)
        return false;
    if (plan->sampler) {
        struct tally tally = tally_of(chunk, plan, values);
        if (keep & KEEP_TIMES)
            add_sample(chunk, settings, plan, &tally, time_of(chunk, plan, values, TIME));
        else
            sum_up(plan, tally);
    }
    return !(keep & KEEP_EVENTS) || keep_event(chunk, type, values, start);
}

void jfr_finish_events(struct jfr_chunk *chunk, struct jfr_settings *settings, struct jfr_plan *plans) {
    for (struct jfr_plan *plan = plans; plan < plans + chunk->metadata.types.count; plan++) {
        const struct tally *tallies = plan->tallies.items;
        for (size_t i = 0; i < plan->tallies.count; i++) {
            if (plan->fields[STACK] && i + 2 * (size_t)PREFETCH_DISTANCE < plan->tallies.count) {
                map_prefetch(&plan->fields[STACK]->type->pool.others, tallies[i + 2 * (size_t)PREFETCH_DISTANCE].stack);
                jfr_prefetch_stack(chunk, plan->fields[STACK], tallies[i + PREFETCH_DISTANCE].stack);
            }
            add_sample(chunk, settings, plan, &tallies[i], NO_TIME);
        }
        vector_free(&plan->tallies);
        id_index_free(&plan->tally_index);
    }
    free(plans);
}

// Laws that hold for any profile, checked on seeded random ones.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyze/chart.h"
#include "analyze/select.h"
#include "base/hash.h"
#include "format/wick.h"
#include "model/copy.h"

enum {
    SEEDS = 60
};

static uint64_t pick(uint64_t *seed, uint64_t limit) {
    return hash_u64(hash_u64(++*seed)) % limit;
}

static string_id random_name(struct profile *profile, uint64_t *seed) {
    static const char *const names[] = {"main", "a b 2", "Slot<int>::fire", "é😀", "\"q\"\\", "read", "walk", "x,y"};
    return profile_add_text(profile, names[pick(seed, ARRAY_SIZE(names))]);
}

static stack_id random_stack(struct profile *profile, uint64_t *seed) {
    stack_id stack = ROOT_STACK;
    for (uint64_t depth = 1 + pick(seed, 6); depth; depth--) {
        struct frame frame = {random_name(profile, seed), .line = (uint32_t)pick(seed, 3), .kind = FRAME_NATIVE};
        frame.flags = (uint8_t)pick(seed, 2);
        stack = profile_push(profile, stack, profile_add_frame(profile, frame));
    }
    return stack;
}

// With `is_plain`, it holds only what every format can: whole weights, and a time for each sample.
static struct profile *random_profile(uint64_t seed, bool is_plain) {
    seed <<= 20;
    struct profile *profile = profile_new(KEEP_ALL);
    profile_add_kind(profile, STR("cpu"), STR(UNIT_NANOSECONDS));
    profile_add_kind(profile, STR("alloc"), STR(UNIT_BYTES));
    for (uint64_t count = 1 + pick(&seed, 200); count; count--) {
        struct sample sample = {SECOND + (int64_t)pick(&seed, 1000) * MILLISECOND, random_stack(profile, &seed),
                                .count = 1};
        sample.labels = profile_with_number_label(profile, 0, "tid", 1 + (int64_t)pick(&seed, 3));
        sample.kind = count > 1 && pick(&seed, 4) == 0;
        sample.weight = (amount)(1 + pick(&seed, 1000)) * MICROSECOND;
        if (!is_plain) {
            const amount weights[] = {sample.weight, 0.1L, UINT64_MAX, 0};
            sample.weight = weights[pick(&seed, 4)];
            sample.time = pick(&seed, 9) ? sample.time - (int64_t)pick(&seed, 3) : NO_TIME;
            sample.bytes = pick(&seed, 1 << 20);
            struct field fields[] = {field_real(profile, "r", 0.5), field_integer(profile, "i", -(int64_t)count),
                                     field_string(profile, "s", STR("é"))};
            struct event event = {SECOND + (int64_t)count, (int64_t)pick(&seed, 99), random_name(profile, &seed),
                                  sample.labels, sample.stack};
            profile_add_event(profile, event, fields, pick(&seed, 4));
        }
        profile_add_sample(profile, sample);
    }
    return profile;
}

static uint64_t hash_text(const struct profile *profile, uint64_t hash, string_id id) {
    struct str text = profile_string(profile, id);
    return hash_bytes_seeded(text.data, text.length, hash);
}

static uint64_t hash_context(const struct profile *profile, stack_id stack, labels_id labels) {
    struct str tid = str_from(profile_label_text(profile, labels, "tid"));
    uint64_t hash = hash_bytes(tid.data, tid.length);
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = profile_leaf(profile, stack);
        hash = hash_text(profile, hash + frame->line * 64 + frame->kind * 4 + frame->flags, frame->name);
    }
    return hash;
}

// The same for profiles with the same samples and events, whatever their order and ids.
static uint64_t fingerprint(const struct profile *profile) {
    uint64_t sum = hash_combine((uint64_t)profile->start, (uint64_t)profile->end);
    VECTOR_FOR_EACH(sample, &profile->samples) {
        uint64_t hash = hash_text(profile, hash_context(profile, sample->stack, sample->labels),
                                  profile->kinds.items[sample->kind].name);
        uint64_t weight = sample->weight < 1 ? (uint64_t)(sample->weight * 0x1p64L) : (uint64_t)sample->weight;
        sum += hash_combine(hash_combine(hash_combine(hash, weight), (uint64_t)sample->time),
                            sample->bytes + sample->count);
    }
    VECTOR_FOR_EACH(event, &profile->events) {
        uint64_t hash = hash_text(profile, hash_context(profile, event->stack, event->labels), event->type);
        for (size_t i = 0; i < event->field_count; i++) {
            const struct field *field = &profile->fields.items[event->first_field + i];
            hash =
                field->type == FIELD_STRING ? hash_text(profile, hash, field->string) : hash + (uint64_t)field->integer;
            hash = hash_text(profile, hash, field->key);
        }
        sum += hash_combine(hash_combine(hash, (uint64_t)event->time), (uint64_t)event->duration);
    }
    return sum;
}

static void write_as(const char *format, const struct profile *profile, struct buffer *out) {
    assert_null(
        format_named(format)->write(profile, &(struct write_options){{profile->default_kind}, .title = "t"}, out));
}

static struct profile *after_a_trip(const char *format, const struct profile *profile) {
    AUTO_BUFFER struct buffer file = {0};
    write_as(format, profile, &file);
    AUTO_INPUT struct input input;
    input_from_memory(&input, buffer_str(&file), format);
    struct profile *again = profile_new(KEEP_ALL);
    assert_null(format_read(NULL, &input, &(struct read_options){0}, again));
    assert_int_equal(input.warning_count, 0);
    return again;
}

static uint64_t total_of(const struct profile *profile) {
    return (uint64_t)measure_total(profile, (struct measure){profile->default_kind});
}

static void writing_then_reading_is_the_identity(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO_PROFILE struct profile *profile = random_profile(seed, false);
        AUTO_PROFILE struct profile *again = after_a_trip("wick", profile);
        assert_int_equal(fingerprint(again), fingerprint(profile));
    }
}

static void formats_of_stacks_keep_every_stack_and_the_others_the_total(void **state) {
    (void)state;
    static const char *const names[] = {"folded", "pprof", "speedscope", "callgrind", "pstats"};
    const size_t holding_stacks = 3;
    for (uint64_t seed = 0; seed < SEEDS * ARRAY_SIZE(names); seed++) {
        AUTO_PROFILE struct profile *profile = random_profile(seed, true);
        AUTO_PROFILE struct profile *again = after_a_trip(names[seed % ARRAY_SIZE(names)], profile);
        assert_int_equal(total_of(again), total_of(profile));
        AUTO_BUFFER struct buffer before = {0};
        AUTO_BUFFER struct buffer after = {0};
        write_as("folded", profile, &before);
        write_as("folded", again, &after);
        if (seed % ARRAY_SIZE(names) < holding_stacks)
            assert_string_equal(buffer_text(&after), buffer_text(&before));
    }
}

static void merging_is_associative(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO_PROFILE struct profile *left = random_profile(seed, false);
        AUTO_PROFILE struct profile *right = random_profile(seed, false);
        AUTO_PROFILE struct profile *second = random_profile(seed + 100, false);
        AUTO_PROFILE struct profile *third = random_profile(seed + 200, false);
        size_t count = left->samples.count + second->samples.count + third->samples.count;
        profile_merge(left, second);
        profile_merge(left, third);
        profile_merge(second, third);
        profile_merge(right, second);
        assert_int_equal(fingerprint(left), fingerprint(right));
        assert_int_equal(left->samples.count, count);
    }
}

static void totals_survive_every_transform(void **state) {
    (void)state;
    const char *pattern = "a";
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO_PROFILE struct profile *profile = random_profile(seed, true);
        uint64_t total = total_of(profile);
        assert_null(select_stacks(profile, &(struct selection){.hide = {&pattern, 1}, .group_by = "tid"}));
        reverse_stacks(profile);
        chart_order_samples(profile);
        AUTO_CALL_TREE struct call_tree tree;
        call_tree_build(&tree, profile, (struct measure){0}, seed % 2);
        assert_int_equal((uint64_t)tree.nodes.items[0].total, total);
        free(chart_unroll(&tree));
        assert_int_equal((uint64_t)tree.nodes.items[0].total, total);
        assert_null(profile_validate(profile));
    }
}

static void a_selection_and_its_opposite_add_up(void **state) {
    (void)state;
    const char *pattern = "read";
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        AUTO_PROFILE struct profile *kept = random_profile(seed, true);
        AUTO_PROFILE struct profile *rest = random_profile(seed, true);
        uint64_t total = total_of(kept);
        if (seed % 2) {
            assert_null(select_stacks(kept, &(struct selection){.focus = {&pattern, 1}}));
            assert_null(select_stacks(rest, &(struct selection){.ignore = {&pattern, 1}}));
        } else {
            int64_t edge = kept->samples.items[0].time;
            select_time_range(kept, (struct time_range){0, edge});
            select_time_range(rest, (struct time_range){edge, INT64_MAX});
        }
        assert_int_equal(total_of(kept) + total_of(rest), total);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writing_then_reading_is_the_identity),
        cmocka_unit_test(formats_of_stacks_keep_every_stack_and_the_others_the_total),
        cmocka_unit_test(merging_is_associative),
        cmocka_unit_test(totals_survive_every_transform),
        cmocka_unit_test(a_selection_and_its_opposite_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

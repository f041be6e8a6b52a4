// The samples of a V8 CPU profile. As in Chrome's DevTools, each stands for the time until the next one.
#include "format/v8_tree.h"

#include <math.h>

enum {
    DEFAULT_INTERVAL_NS = 1000000
};

struct timed_sample {
    int64_t time;
    size_t index;
};

typedef VECTOR(struct timed_sample) timeline;

static int64_t to_nanoseconds(long double microseconds) {
    const long double farthest = 4e18L;
    long double time = microseconds * 1000;
    return time > -farthest && time < farthest ? llrintl(time) : 0;
}

static int compare_times(const void *left, const void *right) {
    const struct timed_sample *a = left;
    const struct timed_sample *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->index, b->index);
}

// The oldest layout gives the start and the end in seconds.
static long double in_microseconds(const struct v8_tree *tree, long double time) {
    return tree->is_nested ? time * 1e6L : time;
}

// V8 writes some samples late, with negative deltas.
static void order_samples(const struct v8_tree *tree, timeline *samples) {
    long double time = in_microseconds(tree, tree->start);
    bool is_sorted = true;
    for (size_t i = 0; i < MIN(tree->samples.count, tree->times.count); i++) {
        time = tree->times.items[i] + (tree->times_are_deltas ? time : 0);
        vector_push(samples, (struct timed_sample){to_nanoseconds(time), i});
        is_sorted = is_sorted && (i == 0 || samples->items[i - 1].time <= samples->items[i].time);
    }
    if (!is_sorted)
        vector_sort(samples, compare_times);
}

static amount mean_interval(const struct v8_tree *tree, const timeline *samples, amount count) {
    if (samples->count > 1)
        return roundl((amount)(vector_last(samples).time - samples->items[0].time) / (amount)(samples->count - 1));
    amount duration = (amount)to_nanoseconds(in_microseconds(tree, tree->end - tree->start));
    return duration > 0 && count > 0 ? roundl(duration / count) : DEFAULT_INTERVAL_NS;
}

// The last sample lasts until the end, unless the profiler clearly stopped much later.
static amount last_interval(const struct v8_tree *tree, const timeline *samples, amount mean) {
    int64_t longest = 0;
    for (size_t i = 1; i < samples->count; i++)
        longest = MAX(longest, samples->items[i].time - samples->items[i - 1].time);
    int64_t left = to_nanoseconds(in_microseconds(tree, tree->end)) - vector_last(samples).time;
    return left > 0 && left / 2 <= longest && samples->count == tree->samples.count ? (amount)left : mean;
}

struct sample_sink {
    struct v8_tree *tree;
    struct sample model;
    size_t added, orphans;
};

static void add_sample(struct sample_sink *sink, const struct v8_node *node, int64_t time, amount weight,
                       uint64_t count) {
    struct sample sample = sink->model;
    sample.stack = v8_tree_sample_stack(sink->tree, node);
    sample.time = time;
    sample.weight = weight;
    sample.count = count;
    if (sample.stack == V8_NO_STACK) {
        sink->orphans += count;
        return;
    }
    profile_add_sample(sink->tree->profile, sample);
    sink->added++;
}

static void add_listed_samples(struct sample_sink *sink) {
    const struct v8_tree *tree = sink->tree;
    AUTO_VECTOR timeline samples = {0};
    order_samples(tree, &samples);
    amount mean = mean_interval(tree, &samples, (amount)tree->samples.count);
    for (size_t i = 0; i < samples.count; i++) {
        struct timed_sample sample = samples.items[i];
        amount weight = i + 1 < samples.count ? (amount)(samples.items[i + 1].time - sample.time)
                                              : last_interval(tree, &samples, mean);
        add_sample(sink, v8_tree_find(tree, tree->samples.items[sample.index]), sample.time, weight, 1);
    }
    for (size_t i = samples.count; i < tree->samples.count; i++)
        add_sample(sink, v8_tree_find(tree, tree->samples.items[i]), NO_TIME, mean, 1);
}

size_t v8_tree_add_cpu_samples(struct v8_tree *tree, labels_id labels, size_t *orphans) {
    kind_id kind = profile_add_kind(tree->profile, STR("cpu"), STR(UNIT_NANOSECONDS));
    struct sample_sink sink = {.tree = tree, .model = {.kind = (uint16_t)kind, .labels = labels}};
    amount hits = 0;
    VECTOR_FOR_EACH(node, &tree->nodes)
        hits += node->self;
    if (tree->samples.count && !(tree->samples_are_cut && hits > tree->samples.count)) {
        add_listed_samples(&sink);
    } else {
        amount mean = mean_interval(tree, &(timeline){0}, hits);
        VECTOR_FOR_EACH(node, &tree->nodes) {
            if (node->self)
                add_sample(&sink, node, NO_TIME, mean * node->self, node->self);
        }
    }
    *orphans += sink.orphans;
    return sink.added;
}

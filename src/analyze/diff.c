// Samples fall on a function like a Poisson process, so a weight W made of samples that weigh u each has a variance
// of W * u. A change is significant when it passes a threshold of standard errors, taking both sides to have the same
// mean. The threshold is 3 for a few functions and grows with their number, as Bonferroni's correction does, so that
// the chance of any false alarm in a whole table stays near 1%.
#include "analyze/diff.h"

#include <math.h>

// Machines drift by a few percent from run to run, and with enough samples that would pass any test of noise.
#define SMALLEST_CHANGE 0.05
// With fewer samples than this no change can reach 3 standard errors, so the function is no test at all.
#define FEWEST_TESTED_SAMPLES 9
// A profile that counts everything, as callgrind's does, has no samples. It is taken to be as fine as this many.
#define EXACT_RESOLUTION 1e6

struct pair {
    struct diff_row row;
    struct tally before, after;
};

typedef VECTOR(struct pair) pair_vector;

static amount unit_of(struct tally tally, amount typical) {
    return tally.samples > 0 ? tally.weight / tally.samples : typical;
}

bool noise_test_passes(const struct noise_test *test, struct tally before, struct tally after) {
    amount earlier = before.weight * test->scale;
    amount change = fabsl(after.weight - earlier);
    if (change == 0 || change < SMALLEST_CHANGE * earlier)
        return false;
    amount units = unit_of(before, test->before_unit) * test->scale + unit_of(after, test->after_unit);
    return change > test->threshold * sqrtl((earlier + after.weight) / 2 * units);
}

// By function, for the caller to free.
static amount *count_samples(const struct call_tree *tree, amount *all) {
    amount *counts = xcalloc(tree->functions.count, sizeof(*counts));
    struct measure samples = measure_of(tree->profile, tree->measure.kind, VALUE_SAMPLES);
    VECTOR_FOR_EACH(sample, &tree->profile->samples) {
        uint32_t node = tree->node_of_stack[sample->stack];
        if (node == 0 || measure_sample(tree->measure, sample) == 0)
            continue;
        counts[tree->nodes.items[node].function] += measure_sample(samples, sample);
        *all += measure_sample(samples, sample);
    }
    return counts;
}

// Adds one side's functions to `pairs`, which `keys` indexes, and returns the side's typical sample weight.
static amount add_side(const struct call_tree *tree, bool is_after, struct interner *keys, pair_vector *pairs) {
    AUTO_FREE struct function_cost *costs = call_tree_costs(tree);
    amount all_samples = 0;
    AUTO_FREE amount *samples = count_samples(tree, &all_samples);
    for (uint32_t function = 0; function < tree->functions.count; function++) {
        uint32_t index = interner_add(keys, interner_get(&tree->names, function), NULL);
        vector_resize(pairs, keys->entries.count);
        struct pair *pair = &pairs->items[index];
        pair->row.function = &tree->functions.items[function];
        pair->row.profile = tree->profile;
        *(is_after ? &pair->after : &pair->before) = (struct tally){costs[function].self, samples[function]};
        *(is_after ? &pair->row.after_total : &pair->row.before_total) = costs[function].total;
    }
    return tree->nodes.items[0].total / (all_samples > 0 ? all_samples : EXACT_RESOLUTION);
}

static double threshold_for(const pair_vector *pairs) {
    double tested = 0;
    VECTOR_FOR_EACH(pair, pairs)
        tested += pair->before.samples + pair->after.samples >= FEWEST_TESTED_SAMPLES;
    return sqrt(9 + 2 * log(fmax(1, tested / 4)));
}

static int compare_rows(const void *left, const void *right) {
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    int order = COMPARE(fabsl(b->after - b->before), fabsl(a->after - a->before));
    if (!order)
        order = COMPARE(b->after, a->after);
    return order ? order : str_compare(a->function->name, b->function->name);
}

void diff_build(struct diff *diff, struct diff_side before, struct diff_side after, struct diff_options options) {
    *diff = (struct diff){.test.scale = options.scale > 0 ? options.scale : 1};
    call_tree_build(&diff->before, before.profile, before.measure, options.keep_lines);
    call_tree_build(&diff->after, after.profile, after.measure, options.keep_lines);
    amount before_total = diff->before.nodes.items[0].total;
    diff->after_total = diff->after.nodes.items[0].total;
    if (options.normalize && before_total > 0 && diff->after_total > 0)
        diff->test.scale = diff->after_total / before_total;
    diff->before_total = before_total * diff->test.scale;

    struct interner keys = {0};
    AUTO_VECTOR pair_vector pairs = {0};
    diff->test.before_unit = add_side(&diff->before, false, &keys, &pairs);
    diff->test.after_unit = add_side(&diff->after, true, &keys, &pairs);
    diff->test.threshold = threshold_for(&pairs);
    VECTOR_FOR_EACH(pair, &pairs) {
        pair->row.before = pair->before.weight * diff->test.scale;
        pair->row.after = pair->after.weight;
        pair->row.before_total *= diff->test.scale;
        pair->row.is_significant = noise_test_passes(&diff->test, pair->before, pair->after);
        if (options.with_callers || pair->row.before > 0 || pair->row.after > 0)
            vector_push(&diff->rows, pair->row);
    }
    vector_sort(&diff->rows, compare_rows);
    interner_free(&keys);
}

void diff_free(struct diff *diff) {
    call_tree_free(&diff->before);
    call_tree_free(&diff->after);
    vector_free(&diff->rows);
}

const struct diff_row *diff_worst_rise(const struct diff *diff) {
    VECTOR_FOR_EACH(row, &diff->rows) {
        if (row->is_significant && row->after > row->before)
            return row;
    }
    return NULL;
}

static const struct call_tree *side_with_samples(const struct diff *diff) {
    return diff->after_total > 0 ? &diff->after : &diff->before;
}

const char *diff_kind(const struct diff *diff) {
    return measure_name(side_with_samples(diff)->profile, side_with_samples(diff)->measure);
}

const char *diff_unit(const struct diff *diff) {
    return measure_unit(side_with_samples(diff)->profile, side_with_samples(diff)->measure);
}

// Draws both profiles as one tree, so that a frame's width stands for both and vanished code keeps its place.
#include <math.h>

#include "model/copy.h"
#include "render/answers.h"
#include "render/svg.h"

#define WITHIN_NOISE 0xdcdfe4
// The faintest significant change must still stand out from none.
#define FAINTEST_CHANGE 0.3

struct node_change {
    struct tally before, after;
};

struct comparison {
    const struct diff *diff;
    struct node_change *changes; // by node of the joint tree
};

// Adds one sample to `joint` for each of the side's, in order.
static void add_side(struct profile *joint, const struct call_tree *side, amount scale) {
    CLEANUP(copier_free) struct copier copier = {side->profile, joint};
    VECTOR_FOR_EACH(sample, &side->profile->samples) {
        amount weight = measure_sample(side->measure, sample) * scale;
        stack_id stack = weight > 0 ? copy_stack(&copier, sample->stack) : ROOT_STACK;
        vector_push(&joint->samples, (struct sample){NO_TIME, stack, .weight = weight});
    }
}

static void tally_side(const struct call_tree *joint, const struct call_tree *side, bool is_after,
                       struct node_change *changes) {
    const struct sample *copy = joint->profile->samples.items;
    copy += is_after ? joint->profile->samples.count - side->profile->samples.count : 0;
    struct measure count = measure_of(side->profile, side->measure.kind, VALUE_SAMPLES);
    VECTOR_FOR_EACH(sample, &side->profile->samples) {
        struct node_change *change = &changes[joint->node_of_stack[copy++->stack]];
        struct tally *tally = is_after ? &change->after : &change->before;
        amount weight = measure_sample(side->measure, sample);
        tally->weight += weight;
        tally->samples += weight > 0 ? measure_sample(count, sample) : 0;
    }
}

static void add_tally(struct tally *to, struct tally from) {
    *to = (struct tally){to->weight + from.weight, to->samples + from.samples};
}

static void decorate(void *context, uint32_t node, rgb *color, struct buffer *tooltip) {
    const struct comparison *comparison = context;
    const struct diff *diff = comparison->diff;
    struct node_change change = comparison->changes[node];
    amount before = change.before.weight * diff->test.scale;
    amount after = change.after.weight;
    bool is_significant = noise_test_passes(&diff->test, change.before, change.after);
    tooltip->length = 0;
    buffer_printf(tooltip, "%s → %s, %s", format_amount(before, diff_unit(diff)).text,
                  format_amount(after, diff_unit(diff)).text, is_significant ? "significant" : "within noise");
    *color = WITHIN_NOISE;
    if (is_significant) {
        double strength = (double)((after - before) / MAX(before, after));
        *color = palette_change_color(copysign(FAINTEST_CHANGE, strength) + (1 - FAINTEST_CHANGE) * strength);
    }
}

struct error *diff_write_svg(const struct diff *diff, bool keep_lines, const char *title, struct buffer *out) {
    AUTO_PROFILE struct profile *joint = profile_new(KEEP_TIMES);
    struct measure measure = {profile_add_kind(joint, str_from(diff_kind(diff)), str_from(diff_unit(diff)))};
    add_side(joint, &diff->before, diff->test.scale);
    add_side(joint, &diff->after, 1);
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_build(&tree, joint, measure, keep_lines);
    call_tree_sort(&tree);
    AUTO_FREE struct node_change *changes = xcalloc(tree.nodes.count, sizeof(*changes));
    tally_side(&tree, &diff->before, false, changes);
    tally_side(&tree, &diff->after, true, changes);
    for (size_t node = tree.nodes.count - 1; node > 0; node--) {
        add_tally(&changes[tree.nodes.items[node].parent].before, changes[node].before);
        add_tally(&changes[tree.nodes.items[node].parent].after, changes[node].after);
    }
    struct svg_options options = {
        .title = title,
        .subtitle = "Red is more, blue is less and grey is within the noise. A width stands for both sides.",
        .least_pixels = SVG_DEFAULT_LEAST_PIXELS,
        .background = "#ffffff",
        .decorate = decorate,
        .context = &(struct comparison){diff, changes},
    };
    return svg_write(&tree, &options, out);
}

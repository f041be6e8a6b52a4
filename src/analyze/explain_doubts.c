// Rules on how far the profile can be trusted.
#include <math.h>

#include "analyze/explain_rules.h"

// The shares at which a rule speaks.
#define BROKEN_SHARE 0.05
#define UNNAMED_SHARE 0.25

enum {
    ENOUGH_SAMPLES = 100
};

void rule_few_samples(struct inquiry *inquiry) {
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

void rule_broken_stacks(struct inquiry *inquiry) {
    const struct study *study = inquiry->main;
    struct filter filter = {CODE_TRUNCATED};
    double share = study_share(study, study_weight(study, filter));
    if (share < BROKEN_SHARE)
        return;
    const struct function *reason = study_entry(study, filter).function;
    char *text = xasprintf("%.1f%% of the stacks stop before their root, most with %s, so callers' totals are too low.",
                           100 * share, reason->name.data);
    const char *remedy = "`wick doctor -p PID` says what stands in the way.";
    inquiry_report(inquiry, study, reason,
                   (struct finding){"broken-stacks", xstrdup("Broken stacks"), text, remedy, share});
}

void rule_unnamed_code(struct inquiry *inquiry) {
    const struct study *study = inquiry->main;
    amount weight = 0;
    const struct call_node *widest = NULL;
    for (size_t i = 1; i < study->tree.nodes.count; i++) {
        const struct call_node *node = &study->tree.nodes.items[i];
        if (!(study->code[node->function].traits & CODE_UNNAMED))
            continue;
        weight += node->self;
        widest = widest && widest->self >= node->self ? widest : node;
    }
    double share = study_share(study, weight);
    if (!widest || share < UNNAMED_SHARE)
        return;
    const char *module = profile_text(inquiry->profile, study->tree.functions.items[widest->function].frame.module);
    char *text = xasprintf("%.1f%% of the samples end in code that has no name%s%s.", 100 * share,
                           *module ? ", the widest in " : "", module);
    const char *remedy = "Install the debug symbols, or set DEBUGINFOD_URLS, and record again.";
    inquiry_report(inquiry, study, NULL,
                   (struct finding){"unnamed", xstrdup("Code without names"), text, remedy, share});
}

void rule_lost_samples(struct inquiry *inquiry) {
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

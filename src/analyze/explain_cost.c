// Rules on where the cost is.
#include "analyze/explain_rules.h"

#define NEW_SHARE 0.03

enum {
    MOST_NEW_FUNCTIONS = 3
};

void rule_hottest_leaf(struct inquiry *inquiry) {
    const struct study *study = inquiry->main;
    // Where every thread is sampled, the widest leaf of all is wherever the idle helpers sleep.
    bool samples_sleepers = strcmp(study_kind(study), "wall") == 0 || strcmp(study_kind(study), "offcpu") == 0;
    struct filter filter = {.needs_user_code = samples_sleepers};
    struct culprit leaf = study_leaf(study, filter);
    if (!leaf.function) {
        filter.needs_user_code = false;
        leaf = study_leaf(study, filter);
    }
    filter.function = leaf.function;
    struct culprit caller = study_user_code(study, filter);
    bool is_own = caller.function == leaf.function;
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s itself takes ", leaf.function->name.data);
    study_describe_share(study, leaf.weight, &text);
    if (is_own && leaf.line)
        buffer_printf(&text, ", most at line %u", leaf.line);
    AUTO_BUFFER struct buffer callers = {0};
    study_describe_callers(study, caller.function ? caller.stack : leaf.stack, &callers);
    if (callers.length)
        buffer_printf(&text, ". Its heaviest path is %s%s", leaf.function->name.data, buffer_text(&callers));
    buffer_add_char(&text, '.');
    if (!is_own)
        study_blame(study, filter, "causes", &text);
    const char *remedy = is_own ? "Make it cheaper or call it less often, then record again and compare."
                                : "Start from the nearest caller of your own: ask for less, or keep the results.";
    char *title = xasprintf("Widest leaf: %s", leaf.function->name.data);
    inquiry_report(
        inquiry, study, leaf.function,
        (struct finding){"hottest-leaf", title, str_copy(buffer_str(&text)), remedy, study_share(study, leaf.weight)});
}

void rule_new_in_range(struct inquiry *inquiry) {
    const struct explain_options *options = inquiry->options;
    if (!options->earlier.profile)
        return;
    AUTO_DIFF struct diff diff = {0};
    diff_build(&diff, options->earlier, (struct diff_side){inquiry->profile, options->measure},
               (struct diff_options){options->keep_lines, .scale = options->earlier_scale});
    unsigned reported = 0;
    VECTOR_FOR_EACH(row, &diff.rows) {
        double share = study_share(inquiry->main, row->after - row->before);
        if (!row->is_significant || share < NEW_SHARE || reported++ >= MOST_NEW_FUNCTIONS)
            continue;
        AUTO_BUFFER struct buffer text = {0};
        buffer_printf(&text, "%s takes ", row->function->name.data);
        study_describe_share(inquiry->main, row->after, &text);
        if (row->before > 0)
            buffer_printf(&text, ", %.1f times as much as just before.", (double)(row->after / row->before));
        else
            buffer_add(&text, ", and nothing just before.");
        char *title = xasprintf("%s in this range: %s", row->before > 0 ? "Grown" : "New", row->function->name.data);
        const char *remedy = "Look at what started to call it; `wick diff` on the two ranges shows every change.";
        inquiry_report(inquiry, inquiry->main, row->function,
                       (struct finding){"new-in-range", title, str_copy(buffer_str(&text)), remedy, share});
    }
}

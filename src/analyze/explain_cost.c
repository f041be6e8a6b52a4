// Rules on where the cost is.
#include "analyze/explain_rules.h"

#define NEW_SHARE 0.03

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

static void report_growth(struct inquiry *inquiry, const struct function *function, const char *scope, amount before,
                          amount after) {
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s %s takes ", function->name.data, scope);
    study_describe_share(inquiry->main, after, &text);
    if (before > 0)
        buffer_printf(&text, ", %.1f times as much as just before.", (double)(after / before));
    else
        buffer_add(&text, ", and nothing just before.");
    char *title = xasprintf("%s in this range: %s", before > 0 ? "Grown" : "New", function->name.data);
    const char *remedy = "Look at what started to call it; `wick diff` on the two ranges shows every change.";
    inquiry_report(inquiry, inquiry->main, function,
                   (struct finding){"new-in-range", title, str_copy(buffer_str(&text)), remedy,
                                    study_share(inquiry->main, after - before)});
}

// New work is often spread over many leaves, so look for the user's function under which it all is. Its callers
// grow by as much, but from more: of the functions that grew most, the one that grew from least is the cause.
static const struct diff_row *find_surge(const struct diff *diff) {
    const struct diff_row *best = NULL;
    amount best_score = 0;
    VECTOR_FOR_EACH(row, &diff->rows) {
        amount score = row->after_total - 2 * row->before_total;
        struct tally before = {row->before_total / diff->test.scale};
        if (score > best_score && noise_test_passes(&diff->test, before, (struct tally){row->after_total}) &&
            code_classify(row->profile, &row->function->frame).origin == ORIGIN_USER) {
            best = row;
            best_score = score;
        }
    }
    return best;
}

void rule_new_in_range(struct inquiry *inquiry) {
    const struct explain_options *options = inquiry->options;
    if (!options->earlier.profile)
        return;
    AUTO_DIFF struct diff diff = {0};
    diff_build(&diff, options->earlier, (struct diff_side){inquiry->profile, options->measure},
               (struct diff_options){options->keep_lines, .scale = options->earlier_scale, .with_callers = true});
    const struct diff_row *surge = find_surge(&diff);
    const struct diff_row *leaf = diff_worst_rise(&diff);
    if (surge && study_share(inquiry->main, surge->after_total - surge->before_total) >= NEW_SHARE)
        report_growth(inquiry, surge->function, "with its callees", surge->before_total, surge->after_total);
    if (leaf && leaf != surge && study_share(inquiry->main, leaf->after - leaf->before) >= NEW_SHARE)
        report_growth(inquiry, leaf->function, "itself", leaf->before, leaf->after);
}

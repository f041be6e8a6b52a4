#include "analyze/explain_rules.h"

static explain_rule *const rules[] = {
    rule_hottest_leaf,    rule_new_in_range,   rule_gc_pressure,
    rule_jit_compilation, rule_boxing,         rule_repeated_deoptimisation,
    rule_lock_contention, rule_mostly_waiting, rule_starved,
    rule_little_cpu,      rule_few_samples,    rule_broken_stacks,
    rule_unnamed_code,    rule_lost_samples,
};

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left;
    const struct finding *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : strcmp(a->title, b->title);
}

finding_vector explain(const struct profile *profile, const struct explain_options *options) {
    struct inquiry inquiry = {profile, options, .studies = xcalloc(profile->kinds.count, sizeof(struct study *))};
    inquiry.main = inquiry_study(&inquiry, options->measure.kind);
    for (size_t i = 0; inquiry.main && i < ARRAY_SIZE(rules); i++)
        rules[i](&inquiry);
    if (inquiry.findings.count > 2)
        qsort(inquiry.findings.items + 1, inquiry.findings.count - 1, sizeof(struct finding), compare_findings);
    inquiry_free_studies(&inquiry);
    return inquiry.findings;
}

void findings_free(finding_vector *findings) {
    VECTOR_FOR_EACH(finding, findings) {
        free(finding->title);
        free(finding->text);
        free(finding->frame_name);
    }
    vector_free(findings);
}

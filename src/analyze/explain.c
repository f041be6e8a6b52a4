#include "analyze/explain_study.h"

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left;
    const struct finding *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : strcmp(a->title, b->title);
}

finding_vector explain(const struct profile *profile, const struct explain_options *options) {
    struct inquiry inquiry = {profile, options, .studies = xcalloc(profile->kinds.count, sizeof(struct study *))};
    inquiry.main = inquiry_study(&inquiry, options->measure.kind);
    for (explain_rule *const *rule = explain_rules; inquiry.main && *rule; rule++)
        (*rule)(&inquiry);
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

// Reads a profile as an expert would, and says what stands out. explain_rules.h lists the rules.
#pragma once

#include "analyze/diff.h"

struct finding {
    const char *id;
    char *title;        // a few words
    char *text;         // the evidence
    const char *remedy; // what usually helps
    double share;       // from 0 to 1, of what the text says
    kind_id kind;       // the samples that show it
    char *frame_name;   // NULL when it is about no one function
    struct frame frame;
};

typedef VECTOR(struct finding) finding_vector;

struct explain_options {
    struct measure measure; // the main one; rules also use the profile's other kinds and its events
    bool keep_lines;
    bool is_partial;          // stacks or threads were left out, so what is missing proves nothing
    struct diff_side earlier; // the time before the profile's range; its profile may be NULL
    amount earlier_scale;     // the range's length over that of the time before
};

// The first finding is "hottest-leaf", unless there are no samples; the others follow by share. Frames belong to
// `profile`. The caller frees the result with findings_free().
finding_vector explain(const struct profile *profile, const struct explain_options *options);
void findings_free(finding_vector *findings);
#define AUTO_FINDINGS CLEANUP(findings_free)

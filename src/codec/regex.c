#include "codec/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"

enum {
    MOST_STEPS = 1000000
};

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

struct error *regex_compile(struct str pattern, bool whole, struct regex **regex) {
    int problem = 0;
    PCRE2_SIZE offset = 0;
    uint32_t flags = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | (whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, flags, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(problem, reason, sizeof(reason));
        return error_usage("'%.*s' is not a regular expression: %s", STR_ARG(pattern), (const char *)reason);
    }
    *regex = xmalloc(sizeof(**regex));
    **regex = (struct regex){code, pcre2_match_data_create(1, NULL), pcre2_match_context_create(NULL)};
    if (!(*regex)->match || !(*regex)->limits)
        out_of_memory();
    pcre2_set_match_limit((*regex)->limits, MOST_STEPS);
    return NULL;
}

bool regex_matches(struct regex *regex, struct str text) {
    return pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.length, 0, 0, regex->match, regex->limits) >= 0;
}

void regex_free(struct regex *regex) {
    if (!regex)
        return;
    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    free(regex);
}

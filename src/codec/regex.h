// Perl-style regular expressions (PCRE2), with a limit on the work of one match.
#pragma once

#include "base/error.h"
#include "base/str.h"

// For one thread at a time.
struct regex;

// With `whole`, the pattern must match all of a text and not just a part. A bad pattern is a usage error.
MUST_USE struct error *regex_compile(struct str pattern, bool whole, struct regex **regex);
// A match that runs into the limit counts as none.
bool regex_matches(struct regex *regex, struct str text);
// NULL is ignored.
void regex_free(struct regex *regex);

static inline void regex_cleanup(struct regex **regex) {
    regex_free(*regex);
}

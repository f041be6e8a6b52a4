// "Did you mean": the known word nearest to a mistyped one.
#pragma once

#include "base/str.h"

// Set `typed`, offer every known word, then read `best`, which stays NULL if none is near.
struct suggestion {
    struct str typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *word);

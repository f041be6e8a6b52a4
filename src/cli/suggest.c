#include "cli/suggest.h"

enum {
    LONGEST_WORD = 40
};

// Insertions, deletions, substitutions, and swaps of neighbours.
static size_t edit_distance(struct str a, struct str b) {
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            size_t substituted = cost[i - 1][j - 1] + (a.data[i - 1] != b.data[j - 1]);
            cost[i][j] = MIN(substituted, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.length][b.length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word) {
    struct str typed = str_head(suggestion->typed, LONGEST_WORD);
    struct str known = str_head(str_from(word), LONGEST_WORD);
    size_t shared = MIN(typed.length, known.length);
    bool one_starts_the_other = shared >= 3 && str_equal(str_head(typed, shared), str_head(known, shared));
    size_t distance = edit_distance(typed, known);
    if (one_starts_the_other)
        distance = MIN(distance, 2);
    bool is_near = distance <= 1 || (distance == 2 && typed.length >= 3);
    if (is_near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}

#include "inject/widening.h"

#include "inject/channel.h"

#include <stdbool.h>

enum {
    // So many are taken at the plain period that a share of the total is good to half a point, whatever follows.
    PLAIN_SAMPLES = 8192,
    ROUND_SAMPLES = 2048,
};

// A round that is over sooner doubles the period, and one that lasts longer halves it.
static const uint64_t shortest_round_ns = 1000000000, longest_round_ns = 4000000000;

static _Atomic uint64_t sample_count, round_start_count, round_start_ns;
static _Atomic uint32_t widening;

uint32_t widening_after_sample(uint64_t now_ns) {
    uint64_t count = ++sample_count, start_count = round_start_count;
    int64_t lasted_ns = (int64_t)(now_ns - round_start_ns);
    bool is_slow = lasted_ns > (int64_t)longest_round_ns;
    if (count <= start_count || (count - start_count < ROUND_SAMPLES && !is_slow) ||
        !atomic_compare_exchange_strong(&round_start_count, &start_count, count))
        return widening;
    round_start_ns = now_ns;
    if (is_slow && widening > 0)
        widening--;
    else if (lasted_ns < (int64_t)shortest_round_ns && count >= PLAIN_SAMPLES && widening < CHANNEL_MOST_WIDENING)
        widening++;
    return widening;
}

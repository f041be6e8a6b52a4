#include "engine/bpf/switch_rate.h"

#include "base/units.h"

enum {
    MOST_THREADS = 16384,
    LARGEST_BURST = 2000,
    // A switch is taken from a target, and the tick of another CPU is not, so the first counts for more.
    CPUS_PER_SWITCH = 8,
};

void switch_rate_note_thread(struct switch_rate *rate, pid_t tid, uint64_t total) {
    if (rate->by_thread.count >= MOST_THREADS)
        map_clear(&rate->by_thread);
    bool is_new = false;
    uint64_t *last = map_insert(&rate->by_thread, (uint64_t)tid, &is_new);
    if (!is_new && total > *last)
        switch_rate_add(rate, total - *last);
    *last = total;
}

bool switch_rate_is_high(struct switch_rate *rate, uint64_t now_ns, unsigned frequency, unsigned cpus) {
    double seconds = rate->checked_ns ? (double)(now_ns - rate->checked_ns) / SECOND : 0;
    uint64_t allowed = (uint64_t)(seconds * frequency * (2 + (double)cpus / CPUS_PER_SWITCH));
    rate->checked_ns = now_ns;
    rate->excess -= MIN(rate->excess, allowed);
    return rate->excess > LARGEST_BURST;
}

void switch_rate_free(struct switch_rate *rate) {
    map_free(&rate->by_thread);
}

#include "engine/bpf/switch_rate.h"

#include "base/units.h"

enum {
    MOST_THREADS = 16384,
    LARGEST_BURST = 2000,
};

void switch_count_note_thread(struct switch_count *count, pid_t tid, uint64_t so_far) {
    if (count->by_thread.count >= MOST_THREADS)
        map_clear(&count->by_thread);
    bool is_new = false;
    uint64_t *last = map_insert(&count->by_thread, (uint64_t)tid, &is_new);
    if (!is_new && so_far > *last)
        count->total += so_far - *last;
    *last = so_far;
}

void switch_count_free(struct switch_count *count) {
    map_free(&count->by_thread);
}

bool switches_exceed(const struct switch_count *count, struct switch_allowance *allowance, uint64_t now_ns,
                     double per_second) {
    double seconds = allowance->checked_ns ? (double)(now_ns - allowance->checked_ns) / SECOND : 0;
    uint64_t allowed = (uint64_t)(seconds * per_second);
    uint64_t owed = allowance->excess + count->total - allowance->counted;
    *allowance = (struct switch_allowance){count->total, owed - MIN(owed, allowed), now_ns};
    return allowance->excess > LARGEST_BURST;
}

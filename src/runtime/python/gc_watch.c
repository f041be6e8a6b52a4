#include "runtime/python/gc_watch.h"

#include "base/units.h"

#include <pthread.h>
#include <signal.h>
#include <sys/uio.h>

#define LOOK_INTERVAL (4 * MILLISECOND)
#define CALM_INTERVAL (16 * MILLISECOND) // when nothing has been collected for a while
#define CALM_AFTER (5 * SECOND)
#define DOZE_INTERVAL (250 * MILLISECOND)
#define IDLE_AFTER SECOND
#define FREE_CPU_TIME (20 * MILLISECOND) // a thousand looks or so, which gives a short run its best timing

enum {
    MAX_SIGHTINGS = 4096,
};

struct gc_watch {
    pid_t pid, tid;
    uint64_t address;
    bool has_counters;
    struct gc_counters counters;
    int64_t looked_ns;
    int64_t started_ns; // of the collection that is under way, or 0
    int64_t cpu_ns, busy_ns;
    gc_sighting_vector sightings;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool is_running;
    double budget;
    int64_t credit_ns; // CPU time that the thread may yet use
    int64_t used_ns, accounted_ns;
    int64_t collected_ns; // when a collection was last seen, or a watch started
    VECTOR(struct gc_watch *) watches;
} watcher = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .credit_ns = FREE_CPU_TIME};

// A collection is taken to start and end halfway between two looks. Most young ones fall between two and get no time,
// and a few get a whole interval, so that the sum is right. The time goes to the oldest generation that was collected.
static void note_collections(struct gc_watch *watch, const struct gc_counters *now, int64_t boundary_ns) {
    for (unsigned generation = GC_GENERATIONS; generation-- > 0;) {
        int64_t count = now->generations[generation].collections - watch->counters.generations[generation].collections;
        if (count <= 0 || watch->sightings.count >= MAX_SIGHTINGS)
            continue;
        int64_t start = watch->started_ns ? watch->started_ns : boundary_ns;
        vector_push(&watch->sightings,
                    (struct gc_sighting){(uint64_t)start, (uint64_t)(boundary_ns - start), generation, count,
                                         now->generations[generation].collected -
                                             watch->counters.generations[generation].collected});
        watch->started_ns = 0;
        watcher.collected_ns = boundary_ns;
    }
}

static void look(struct gc_watch *watch) {
    struct {
        struct gc_counters counters;
        int32_t collecting;
    } state;
    struct iovec local = {&state, sizeof state};
    struct iovec remote = {(void *)(uintptr_t)watch->address, sizeof state};
    if (process_vm_readv(watch->tid, &local, 1, &remote, 1, 0) != (ssize_t)sizeof state ||
        (uint32_t)state.collecting > 1)
        return;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    int64_t boundary = now - MIN(now - watch->looked_ns, DOZE_INTERVAL) / 2;
    if (watch->has_counters)
        note_collections(watch, &state.counters, boundary);
    if (!state.collecting || watch->started_ns == 0)
        watch->started_ns = state.collecting ? boundary : 0;
    watch->counters = state.counters;
    watch->has_counters = true;
    watch->looked_ns = now;
}

// How long the thread must rest to keep to its budget.
static int64_t rest_owed(int64_t now) {
    int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t earned = (int64_t)((double)(now - watcher.accounted_ns) * watcher.budget);
    watcher.credit_ns = MIN(watcher.credit_ns + earned, FREE_CPU_TIME) - (used - watcher.used_ns);
    watcher.used_ns = used;
    watcher.accounted_ns = now;
    return MIN((int64_t)((double)-watcher.credit_ns / watcher.budget), DOZE_INTERVAL);
}

static void *run_watcher(void *unused) {
    pthread_mutex_lock(&watcher.lock);
    watcher.used_ns = 0;
    while (watcher.watches.count > 0) {
        int64_t now = clock_ns(CLOCK_MONOTONIC);
        bool has_looked = false;
        VECTOR_FOR_EACH(watch, &watcher.watches) {
            if (now - (*watch)->busy_ns < IDLE_AFTER) {
                look(*watch);
                has_looked = true;
            }
        }
        int64_t interval = now - watcher.collected_ns < CALM_AFTER ? LOOK_INTERVAL : CALM_INTERVAL;
        int64_t rest = rest_owed(now);
        int64_t next = now + (has_looked ? MAX(interval, rest) : DOZE_INTERVAL);
        pthread_cond_clockwait(&watcher.changed, &watcher.lock, CLOCK_MONOTONIC,
                               &(struct timespec){next / SECOND, next % SECOND});
    }
    pthread_mutex_unlock(&watcher.lock);
    return unused;
}

struct gc_watch *gc_watch_start(pid_t pid, uint64_t address, const struct gc_counters *known, double budget) {
    struct gc_watch *watch = xcalloc(1, sizeof *watch);
    *watch = (struct gc_watch){.pid = pid, .tid = pid, .address = address, .has_counters = known != NULL};
    if (known)
        watch->counters = *known;
    watch->busy_ns = watch->looked_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&watcher.lock);
    watcher.budget = budget;
    watcher.collected_ns = watch->looked_ns;
    look(watch);
    vector_push(&watcher.watches, watch);
    if (!watcher.is_running) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        watcher.is_running = pthread_create(&watcher.thread, NULL, run_watcher, NULL) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    pthread_mutex_unlock(&watcher.lock);
    pthread_cond_signal(&watcher.changed);
    return watch;
}

void gc_watch_take(struct gc_watch *watch, pid_t live_tid, gc_sighting_vector *sightings) {
    const int64_t noticeable = 2 * MILLISECOND;
    clockid_t clock;
    int64_t cpu_ns = clock_getcpuclockid(watch->pid, &clock) == 0 ? clock_ns(clock) : 0;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&watcher.lock);
    watch->tid = live_tid;
    if (cpu_ns - watch->cpu_ns >= noticeable) {
        if (now - watch->busy_ns >= IDLE_AFTER)
            pthread_cond_signal(&watcher.changed);
        watch->busy_ns = now;
    }
    watch->cpu_ns = cpu_ns;
    look(watch);
    *sightings = watch->sightings;
    watch->sightings = (gc_sighting_vector){0};
    pthread_mutex_unlock(&watcher.lock);
}

void gc_watch_stop(struct gc_watch *watch) {
    if (!watch)
        return;
    pthread_mutex_lock(&watcher.lock);
    size_t place = 0;
    while (watcher.watches.items[place] != watch)
        place++;
    watcher.watches.items[place] = vector_last(&watcher.watches);
    bool is_last = --watcher.watches.count == 0;
    pthread_mutex_unlock(&watcher.lock);
    if (is_last && watcher.is_running) {
        pthread_cond_signal(&watcher.changed);
        pthread_join(watcher.thread, NULL);
        watcher.is_running = false;
        vector_free(&watcher.watches);
    }
    vector_free(&watch->sightings);
    free(watch);
}

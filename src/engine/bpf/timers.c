#include "engine/bpf/timers.h"

#include "base/units.h"
#include "engine/bpf/shared.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

uint64_t timer_period(unsigned frequency) {
    return (uint64_t)SECOND / frequency / TIMER_ROUNDS * TIMER_ROUNDS;
}

static int open_timer(struct timers *timers, pid_t tid, int cpu, int round) {
    struct perf_event_attr attributes = perf_attributes(PERF_COUNT_SW_CPU_CLOCK);
    attributes.sample_period = timers->period_ns + (uint64_t)round;
    attributes.inherit = tid >= 0;
    attributes.exclude_idle = 1;
    attributes.disabled = 1;
    int event = perf_open(&attributes, tid, cpu);
    if (event < 0)
        return errno;
    vector_push(&timers->events, event);
    if (ioctl(event, PERF_EVENT_IOC_SET_BPF, timers->program) != 0 || ioctl(event, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return errno;
    return 0;
}

static int open_thread_timer(void *context, pid_t tid, int round) {
    struct timers *timers = context;
    timers->has_twins |= round > 0;
    return open_timer(timers, tid, -1, round);
}

// A thread with twin timers remembers the period of the one that it heeds, until it meets a clearly different one.
static void start_afresh(struct timers *timers, unsigned frequency) {
    timers_close(timers);
    timers->period_ns = timer_period(frequency) + (timers->has_twins ? ++timers->openings % 8 * TIMER_ROUNDS : 0);
}

struct error *timers_open_on_threads(struct timers *timers, const pid_vector *pids, unsigned frequency) {
    // A new period would not reach the inherited copies of an event.
    start_afresh(timers, frequency);
    return perf_each_thread(pids, open_thread_timer, timers);
}

struct error *timers_open_on_cpus(struct timers *timers, unsigned frequency) {
    start_afresh(timers, frequency);
    for (int cpu = 0, cpus = get_nprocs_conf(); cpu < cpus; cpu++) {
        int failure = open_timer(timers, -1, cpu, 0);
        if (failure != 0 && failure != ENODEV)
            return error_errno(failure, "cannot open a timer on CPU %d", cpu);
    }
    return NULL;
}

bool timers_miss_too_much(struct timers *timers, uint64_t births, uint64_t samples) {
    const uint64_t samples_per_birth = 16; // which bounds the bias at 3%
    const uint64_t most_births = 24;
    timers->shortfall += (births - timers->births) * samples_per_birth;
    timers->shortfall -= MIN(timers->shortfall, samples - timers->samples);
    timers->births = births;
    timers->samples = samples;
    return timers->shortfall > most_births * samples_per_birth;
}

void timers_close(struct timers *timers) {
    close_descriptors(&timers->events);
}

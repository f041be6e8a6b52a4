#include "engine/bpf/coverage.h"

#include <stdio.h>
#include <sys/sysinfo.h>

struct error *coverage_open_sideband(struct coverage *coverage, struct delivery *delivery) {
    AUTO_VECTOR pid_vector pids = {0};
    images_list(&delivery->images, &pids);
    coverage->cpus = (unsigned)get_nprocs();
    coverage->hears_all = coverage->times_cpus = delivery->adopts || !perf_can_follow_threads(&pids);
    return sideband_open(&delivery->sideband, coverage->hears_all ? NULL : &pids);
}

struct error *coverage_open_timers(struct coverage *coverage, struct delivery *delivery) {
    struct images *images = &delivery->images;
    if (!images->uses_trigger[TRIGGER_TIMER])
        return NULL;
    AUTO_VECTOR pid_vector pids = {0};
    images_list(images, &pids);
    if (coverage->times_cpus || !perf_can_follow_threads(&pids))
        return timers_open_on_cpus(&coverage->timers, coverage->frequency);
    TRY(timers_open_on_threads(&coverage->timers, &pids, coverage->frequency));
    if (coverage->timers.has_twins)
        images_expect_twin_timers(images);
    return NULL;
}

// A thread's own timer misses short threads, and in a virtual machine adds about 5 µs to a switch. That is taken from
// a target and another CPU's tick is not, so it counts for more.
static struct error *reconsider_timers(struct coverage *coverage, struct delivery *delivery, uint64_t now) {
    double affordable = coverage->frequency * (2 + coverage->cpus / 8.0);
    if (coverage->times_cpus || !delivery->images.uses_trigger[TRIGGER_TIMER])
        return NULL;
    coverage->times_cpus = switches_exceed(&delivery->switches, &coverage->timer_switches, now, affordable) ||
                           timers_miss_too_much(&coverage->timers, delivery->sideband.births, delivery->interrupts);
    if (coverage->times_cpus && programs_are_debugged())
        fprintf(stderr, "the timers move to the CPUs\n");
    return coverage->times_cpus ? coverage_open_timers(coverage, delivery) : NULL;
}

// A thread's own side-band events add about 0.4 µs to a switch.
static struct error *reconsider_sideband(struct coverage *coverage, struct delivery *delivery, uint64_t now) {
    const double affordable = 10000;
    if (coverage->hears_all || !switches_exceed(&delivery->switches, &coverage->sideband_switches, now, affordable))
        return NULL;
    coverage->hears_all = true;
    return sideband_hear_all(&delivery->sideband);
}

struct error *coverage_reconsider(struct coverage *coverage, struct delivery *delivery, uint64_t now) {
    TRY(reconsider_timers(coverage, delivery, now));
    return reconsider_sideband(coverage, delivery, now);
}

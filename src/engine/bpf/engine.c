// The BPF engine: stacks are walked in the kernel, inside the interrupt, tracepoint or probe that asks for them.
#include "engine/engine.h"

#include "base/units.h"
#include "engine/bpf/coverage.h"
#include "engine/bpf/delivery.h"
#include "engine/bpf/interrupt_cost.h"
#include "engine/bpf/wakeups.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#define SWEEP_INTERVAL_NS (25 * (uint64_t)MILLISECOND)
#define SWEEP_AFTER_THINNING_NS (500 * (uint64_t)MILLISECOND)

struct bpf_engine {
    struct engine engine;
    enum engine_scope scope;
    struct bpf_settings settings;
    struct programs programs;
    struct wakeups wakeups;
    struct coverage coverage;
    bool is_started;
    uint32_t swept_revision;
    uint64_t swept_ns;
    uint64_t next_sweep_ns;
    uint64_t lost;
    uint64_t dropped_hits;
    struct delivery delivery;
};

static struct bpf_engine *self(struct engine *engine) {
    return (struct bpf_engine *)engine;
}

static uint64_t now_ns(void) {
    return (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

static bool watches_switches(const struct bpf_engine *bpf) {
    return bpf->settings.wants_waits || bpf->settings.wants_locks;
}

static struct error *bpf_check(void) {
    TRY(programs_check());
    return perf_check();
}

static struct bpf_settings choose_settings(const struct engine_options *options) {
    const ino_t first_pid_namespace = 0xeffffffc; // the kernel's PROC_PID_INIT_INO
    struct stat space;
    bool is_nested = stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != first_pid_namespace;
    return (struct bpf_settings){
        .pid_namespace = is_nested ? (uint32_t)space.st_ino : 0,
        .own_pid = (uint32_t)getpid(),
        .adopts = options->scope == SCOPE_CGROUP || options->scope == SCOPE_ALL,
        .checks_cgroup = options->scope == SCOPE_CGROUP,
        .wants_waits = kinds_have(options->kinds, KIND_OFFCPU) || kinds_have(options->kinds, KIND_WALL),
        .wants_locks = kinds_have(options->kinds, KIND_LOCK),
        .wants_io = kinds_have(options->kinds, KIND_IO),
    };
}

// Room for about a second of samples from every CPU, since building a large file's table can take that long.
static uint32_t choose_ring_size(const struct engine_options *options) {
    const uint64_t bytes_per_sample = 4096;
    uint64_t rate = options->kinds & ~KIND_BIT(KIND_CPU) ? MAX(options->frequency, 1000) : options->frequency;
    uint32_t size = 2 << 20;
    while (size < 64 << 20 && size < rate * (uint64_t)get_nprocs() * bytes_per_sample)
        size *= 2;
    return size;
}

static void connect_parts(struct bpf_engine *bpf, const struct engine_options *options) {
    struct delivery *delivery = &bpf->delivery;
    struct images *images = &delivery->images;
    delivery->sink = delivery->waits.sink = options->sink;
    delivery->kinds = delivery->waits.kinds = options->kinds;
    delivery->adopts = bpf->settings.adopts;
    delivery->waits.period_ns = timer_period(options->frequency);
    delivery->probes.programs = images->programs = &bpf->programs;
    images->map = programs_map(&bpf->programs, "images");
    images->tables.map = programs_map(&bpf->programs, "nodes");
    images->uses_trigger[TRIGGER_TIMER] = kinds_have(options->kinds, KIND_CPU) || kinds_have(options->kinds, KIND_WALL);
    images->uses_trigger[TRIGGER_TRACEPOINT] = watches_switches(bpf) || bpf->settings.wants_io;
    bpf->coverage.timers.program = programs_hook(&bpf->programs, "on_timer");
    bpf->engine.descriptor = bpf->wakeups.descriptor;
}

// Verifying a walker takes tens of milliseconds, which would otherwise cost a short script its first stacks.
static enum walk_runtime likely_runtime(const char *command) {
    const char *name = command ? basename(command) : "";
    if (strstr(name, "python") || strstr(name, ".py"))
        return WALK_RUNTIME_PYTHON;
    if (strstr(name, "node") || strstr(name, ".js"))
        return WALK_RUNTIME_V8;
    return strcmp(name, "java") == 0 ? WALK_RUNTIME_HOTSPOT : WALK_RUNTIME_NONE;
}

static struct error *prepare(struct bpf_engine *bpf, const struct engine_options *options) {
    struct programs_options program_options = {bpf->settings, choose_ring_size(options), options->cgroup_fd};
    TRY(wakeups_open(&bpf->wakeups));
    if (!bpf->settings.adopts)
        perf_warm_up();
    TRY(programs_load(&bpf->programs, &program_options));
    connect_parts(bpf, options);
    for (enum walk_trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++) {
        if (!bpf->delivery.images.uses_trigger[trigger])
            continue;
        TRY(programs_load_walker(&bpf->programs, trigger, WALK_RUNTIME_NONE));
        // If this one is rejected, that is reported when a process needs it.
        error_free(programs_load_walker(&bpf->programs, trigger, likely_runtime(options->command)));
    }
    int ring = programs_map(&bpf->programs, "ring");
    TRY(record_ring_open(&bpf->delivery.ring, ring, program_options.ring_size));
    TRY(wakeups_add(&bpf->wakeups, ring));
    TRY(programs_attach(&bpf->programs, "on_exit"));
    return programs_attach(&bpf->programs, "on_exec");
}

static void bpf_close(struct engine *engine) {
    struct bpf_engine *bpf = self(engine);
    const struct delivery *delivery = &bpf->delivery;
    if (programs_are_debugged() && delivery->walks > 0)
        fprintf(stderr, "%" PRIu64 " walks of %" PRIu64 " ns each, %" PRIu64 " of them finished in user space\n",
                delivery->walks, delivery->walking_ns / delivery->walks, delivery->remainders);
    timers_close(&bpf->coverage.timers);
    switch_count_free(&bpf->delivery.switches);
    probes_free(&bpf->delivery.probes);
    waits_free(&bpf->delivery.waits);
    images_free(&bpf->delivery.images);
    sideband_close(&bpf->delivery.sideband);
    record_ring_close(&bpf->delivery.ring);
    wakeups_close(&bpf->wakeups);
    programs_free(&bpf->programs);
    free(bpf);
}

static struct error *bpf_open(const struct engine_options *options, struct engine **engine) {
    struct bpf_engine *bpf = xcalloc(1, sizeof *bpf);
    bpf->engine.type = &engine_bpf;
    bpf->scope = options->scope;
    bpf->coverage.frequency = options->frequency;
    bpf->settings = choose_settings(options);
    struct error *error = prepare(bpf, options);
    if (error)
        bpf_close(&bpf->engine);
    else
        *engine = &bpf->engine;
    return error;
}

// Changes are sent in batches, but a new runtime at once: until then its frames are lost.
static struct error *bpf_update_process(struct engine *engine, struct process *process) {
    struct images *images = &self(engine)->delivery.images;
    struct image *image = process->engine_state;
    if (!image)
        return NULL;
    images_touch(images, image);
    if (images->queue.count > 0)
        engine->deadline_ns = 1;
    return process->walk->runtime != image->sent.process.runtime ? images_flush(images) : NULL;
}

static struct error *bpf_add_process(struct engine *engine, struct process *process, bool discovered) {
    struct bpf_engine *bpf = self(engine);
    TRY(images_add(&bpf->delivery.images, process, discovered, bpf->scope == SCOPE_COMMAND && !bpf->is_started));
    struct image *image = process->engine_state;
    image->is_wanted = !discovered && !bpf->settings.adopts;
    images_touch(&bpf->delivery.images, image);
    return NULL;
}

static void bpf_remove_process(struct engine *engine, struct process *process) {
    struct delivery *delivery = &self(engine)->delivery;
    if (!process->engine_state)
        return;
    probes_remove(&delivery->probes, process->pid);
    waits_forget(&delivery->waits, process->pid);
    images_remove(&delivery->images, process->engine_state);
}

static struct error *bpf_add_probe(struct engine *engine, struct process *process, const struct probe *probe,
                                   uint32_t cookie) {
    struct delivery *delivery = &self(engine)->delivery;
    struct image *image = process->engine_state;
    if (!image || delivery->stopped_ns != 0)
        return NULL;
    TRY(probes_add(&delivery->probes, process, probe, cookie));
    image->sent.has_probes = true;
    image->wants_probe_stacks |= probe->with_stack;
    image->is_wanted = true;
    return bpf_update_process(engine, process);
}

static void bpf_remove_probes(struct engine *engine, struct process *process) {
    probes_remove(&self(engine)->delivery.probes, process->pid);
}

static struct error *bpf_start(struct engine *engine) {
    struct bpf_engine *bpf = self(engine);
    TRY(coverage_open_sideband(&bpf->coverage, &bpf->delivery));
    VECTOR_FOR_EACH(buffer, &bpf->delivery.sideband.buffers)
        TRY(wakeups_add(&bpf->wakeups, buffer->event));
    delivery_send_changes(&bpf->delivery);
    TRY(coverage_open_timers(&bpf->coverage, &bpf->delivery));
    TRY(programs_attach(&bpf->programs, "on_fork"));
    if (watches_switches(bpf))
        TRY(programs_attach_scheduler(&bpf->programs));
    if (bpf->settings.wants_io) {
        TRY(programs_attach(&bpf->programs, "on_syscall_return"));
        TRY(programs_attach(&bpf->programs, "on_syscall"));
    }
    bpf->is_started = true;
    bpf->swept_revision = UINT32_MAX;
    engine->deadline_ns = 1;
    return NULL;
}

static struct error *bpf_set_frequency(struct engine *engine, unsigned frequency) {
    struct bpf_engine *bpf = self(engine);
    bpf->coverage.frequency = frequency;
    bpf->delivery.waits.period_ns = timer_period(frequency);
    return bpf->is_started && bpf->delivery.stopped_ns == 0 ? coverage_open_timers(&bpf->coverage, &bpf->delivery)
                                                            : NULL;
}

// When the next sweep is due, or 0 for never: at the start, when a runtime has been found, and while waits are thinned.
static uint64_t sweep_due(const struct bpf_engine *bpf, uint64_t now) {
    const struct delivery *delivery = &bpf->delivery;
    if (!delivery->images.uses_trigger[TRIGGER_TRACEPOINT] || !bpf->is_started || delivery->stopped_ns != 0)
        return 0;
    bool is_thinning = now < delivery->waits.thinned_ns + SWEEP_AFTER_THINNING_NS;
    if (bpf->swept_revision != delivery->images.last_revision)
        return MAX(MIN(bpf->next_sweep_ns, bpf->swept_ns + SWEEP_INTERVAL_NS), 1);
    return is_thinning ? bpf->next_sweep_ns : 0;
}

static struct error *sweep(struct bpf_engine *bpf) {
    int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bpf->swept_revision = bpf->delivery.images.last_revision;
    TRY(programs_sweep(&bpf->programs));
    uint64_t cost = (uint64_t)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
    delivery_drain(&bpf->delivery);
    // With that hook, sweeps only let a long wait be seen before it ends.
    uint64_t interval = bpf->programs.status->has_resume_hook ? 10 * SWEEP_INTERVAL_NS : SWEEP_INTERVAL_NS;
    bpf->swept_ns = now_ns();
    bpf->next_sweep_ns = bpf->swept_ns + MAX(interval, 200 * cost);
    return NULL;
}

static void report_losses(struct bpf_engine *bpf) {
    const struct engine_sink *sink = &bpf->delivery.sink;
    uint64_t lost = bpf->programs.status->lost;
    uint64_t dropped_hits = bpf->programs.status->dropped_hits;
    if (lost > bpf->lost)
        sink->lost(sink->context, lost - bpf->lost);
    if (dropped_hits > bpf->dropped_hits && sink->dropped_hits)
        sink->dropped_hits(sink->context, dropped_hits - bpf->dropped_hits);
    bpf->lost = lost;
    bpf->dropped_hits = dropped_hits;
}

static uint64_t earlier(uint64_t deadline, uint64_t other) {
    return deadline == 0 || (other != 0 && other < deadline) ? other : deadline;
}

static struct error *bpf_poll(struct engine *engine) {
    struct bpf_engine *bpf = self(engine);
    struct delivery *delivery = &bpf->delivery;
    uint64_t now = now_ns();
    uint64_t announcements = delivery->announcements;
    uint64_t arrivals = delivery->sideband.arrivals;
    struct wakeup wakeup = {.was_asked = wakeups_acknowledge(&bpf->wakeups)};
    delivery_send_changes(delivery);
    uint64_t reached = delivery_drain(delivery);
    wakeup.has_target_news = delivery->announcements != announcements;
    wakeup.has_other_news = delivery->sideband.arrivals != arrivals;
    uint64_t deadline = wakeups_pace(&bpf->wakeups, now, wakeup);
    report_losses(bpf);
    if (delivery->stopped_ns != 0) {
        // A second look shows which threads woke while they were being walked.
        delivery_drain(delivery);
        waits_finish(&delivery->waits, 0, delivery->stopped_ns);
        return NULL;
    }
    TRY(coverage_reconsider(&bpf->coverage, delivery, now));
    uint64_t due = sweep_due(bpf, now);
    if (due != 0 && due <= now)
        TRY(sweep(bpf));
    // Runtimes that have just been found will change the stacks of the waits so far.
    if (bpf->swept_revision == delivery->images.last_revision)
        waits_advance(&delivery->waits, reached);
    delivery_send_changes(&bpf->delivery);
    if (reached < now)
        deadline = earlier(deadline, now + MILLISECOND);
    engine->deadline_ns = earlier(deadline, sweep_due(bpf, now));
    return NULL;
}

static uint64_t bpf_cost(struct engine *engine) {
    const struct delivery *delivery = &self(engine)->delivery;
    return delivery->walking_ns + delivery->interrupts * interrupt_cost_ns();
}

static const char *bpf_name_kernel_address(struct engine *engine, uint64_t address) {
    return programs_name_address(&self(engine)->programs, address);
}

static void bpf_stop(struct engine *engine) {
    struct bpf_engine *bpf = self(engine);
    if (bpf->delivery.stopped_ns != 0)
        return;
    timers_close(&bpf->coverage.timers);
    probes_remove(&bpf->delivery.probes, 0);
    if (bpf->is_started && bpf->delivery.images.uses_trigger[TRIGGER_TRACEPOINT]) {
        bpf->programs.status->is_last_sweep = true;
        delivery_warn(&bpf->delivery, programs_sweep(&bpf->programs));
    }
    bpf->delivery.stopped_ns = now_ns();
}

const struct engine_type engine_bpf = {
    .name = "bpf",
    .default_frequency = 999,
    .finds_processes = true,
    .check = bpf_check,
    .open = bpf_open,
    .add_process = bpf_add_process,
    .update_process = bpf_update_process,
    .remove_process = bpf_remove_process,
    .add_probe = bpf_add_probe,
    .remove_probes = bpf_remove_probes,
    .start = bpf_start,
    .set_frequency = bpf_set_frequency,
    .poll = bpf_poll,
    .cost_ns = bpf_cost,
    .name_kernel_address = bpf_name_kernel_address,
    .stop = bpf_stop,
    .close = bpf_close,
};

#include "record/inspect.h"

#include "base/units.h"
#include "target/vms.h"

static void keep_warning(void *context, const char *message) {
    vector_push(&((struct inspection *)context)->warnings, xstrdup(message));
}

static void drop_event(void *context, const struct runtime_event *event) {
    (void)context;
    (void)event;
}

static void drop_sample(void *context, const struct runtime_sample *sample) {
    (void)context;
    (void)sample;
}

struct error *inspect_process(struct inspection *inspection, pid_t pid) {
    TRY(procfs_check());
    TRY(target_check_access(pid));
    struct target_world *world = &inspection->world;
    world->mappings =
        (struct mapping_context){.store = object_store_new(), .warn_context = inspection, .warn = keep_warning};
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        world->runtimes[i] = (struct runtime_recording){.kinds = KIND_BIT(KIND_CPU),
                                                        .sink = {inspection, drop_event, drop_sample, keep_warning}};
    }
    target_init(&inspection->target, world, pid);
    target_read_mappings(&inspection->target, false);
    vms_attach(&inspection->target, clock_ns(CLOCK_MONOTONIC));
    return NULL;
}

void inspection_free(struct inspection *inspection) {
    if (!inspection->world.mappings.store)
        return;
    target_free(&inspection->target);
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (runtimes[i]->end_recording)
            runtimes[i]->end_recording(&inspection->world.runtimes[i]);
    }
    object_store_free(inspection->world.mappings.store);
    VECTOR_FOR_EACH(warning, &inspection->warnings)
        free(*warning);
    vector_free(&inspection->warnings);
}

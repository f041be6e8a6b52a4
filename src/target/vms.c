#include "target/vms.h"

#include "base/units.h"

// A VM that is starting is asked at every turn of the loop at first, and about once a second in the end.
enum {
    EAGER_RETRIES = 200
};

void vms_init(struct target *target) {
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        target->vms[i] = (struct vm_slot){
            .vm = {.recording = &target->world->runtimes[i], .process = &target->process},
            .result = ATTACH_ABSENT,
        };
    }
}

static void try_attach(struct target *target, size_t index, const struct vm *parent, int64_t now) {
    struct vm_slot *slot = &target->vms[index];
    slot->result = runtimes[index]->attach(&slot->vm, parent);
    if (slot->result == ATTACH_RETRY && ++slot->retries > EAGER_RETRIES)
        slot->next_try = now + MIN((slot->retries - EAGER_RETRIES) * 10 * MILLISECOND, SECOND);
    if (slot->result == ATTACH_DONE) {
        target->is_changed = true;
        target->epoch++;
    }
}

void vms_inherit(struct target *child, const struct target *parent) {
    child->wants_attach = parent->wants_attach;
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (parent->vms[i].result == ATTACH_DONE)
            try_attach(child, i, &parent->vms[i].vm, 0);
        else
            child->vms[i].result = parent->vms[i].result;
    }
}

static bool walk_is_taken(const struct target *target) {
    FOR_EACH_VM(i, target) {
        if (!runtimes[i]->shares_process && target->walk.runtime != WALK_RUNTIME_NONE)
            return true;
    }
    return false;
}

void vms_attach(struct target *target, int64_t now) {
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        const struct vm_slot *slot = &target->vms[i];
        bool is_due = slot->result == ATTACH_RETRY ? now >= slot->next_try
                                                   : slot->result == ATTACH_ABSENT && target->wants_attach;
        if (is_due && (runtimes[i]->shares_process || !walk_is_taken(target)))
            try_attach(target, i, NULL, now);
    }
    target->wants_attach = false;
}

bool vms_are_present(const struct target *target) {
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (target->vms[i].result == ATTACH_DONE || target->vms[i].result == ATTACH_RETRY)
            return true;
    }
    return false;
}

bool vms_are_starting(const struct target *target) {
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        const struct vm_slot *slot = &target->vms[i];
        if (slot->result == ATTACH_DONE && slot->vm.is_eager)
            return true;
        if (slot->result == ATTACH_RETRY && slot->retries <= EAGER_RETRIES && !runtimes[i]->shares_process)
            return !walk_is_taken(target);
    }
    return false;
}

void vms_poll(struct target *target, bool is_due) {
    FOR_EACH_VM(i, target) {
        struct vm *vm = &target->vms[i].vm;
        if (!is_due && !vm->is_eager)
            continue;
        if (runtimes[i]->refresh && runtimes[i]->refresh(vm))
            target->is_changed = true;
        if (runtimes[i]->poll)
            runtimes[i]->poll(vm);
    }
}

void vms_finish(struct target *target) {
    FOR_EACH_VM(i, target) {
        struct vm_slot *slot = &target->vms[i];
        if (runtimes[i]->finish && !slot->is_finished)
            runtimes[i]->finish(&slot->vm);
        slot->is_finished = true;
    }
}

void vms_detach(struct target *target) {
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (target->vms[i].vm.state && runtimes[i]->detach)
            runtimes[i]->detach(&target->vms[i].vm);
    }
    vms_init(target);
}

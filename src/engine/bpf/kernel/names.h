// Asks the kernel what it calls one of its addresses. That is always current, for modules and BPF programs too, and
// takes microseconds, where a reading of /proc/kallsyms takes a tenth of a second.
#pragma once

#include "engine/bpf/kernel/job.h"

// In a section of its own, since the engine replaces .rodata with the settings.
SEC(".rodata.names") const char symbol_format[] = "%ps";

// Run by the engine.
SEC("syscall")
int name_address(void *context) {
    (void)context;
    struct bpf_status *engine = status_totals();
    if (!engine)
        return 0;
    __u64 address = engine->asked_address;
    bpf_snprintf(engine->symbol, sizeof engine->symbol, symbol_format, &address, sizeof address);
    return 0;
}

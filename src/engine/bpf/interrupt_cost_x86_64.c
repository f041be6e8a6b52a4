#include "engine/bpf/interrupt_cost.h"

#include <cpuid.h>

// Under a hypervisor, setting the timer and taking its interrupt each leave the guest.
uint64_t interrupt_cost_ns(void) {
    static uint64_t cost_ns;
    if (cost_ns == 0) {
        const unsigned hypervisor_bit = 1U << 31;
        unsigned eax = 0;
        unsigned ebx = 0;
        unsigned ecx = 0;
        unsigned edx = 0;
        cost_ns = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & hypervisor_bit ? 10000 : 2000;
    }
    return cost_ns;
}

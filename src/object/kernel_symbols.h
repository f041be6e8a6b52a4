// Names for kernel addresses, from /proc/kallsyms.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_symbols;

// Reads nothing until the first look-up. Reading kallsyms takes the kernel tens of milliseconds, so the table of the
// kernel's own text is cached on disk until the next boot. For one thread at a time.
struct kernel_symbols *kernel_symbols_new(void);
void kernel_symbols_free(struct kernel_symbols *symbols);

struct kernel_symbol {
    const char *name;   // Valid until the next look-up.
    const char *module; // "" for the kernel itself.
    uint64_t address;
};

// False when no function covers `address`, or when kptr_restrict hides addresses from this user.
bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *symbol);

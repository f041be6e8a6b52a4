// Rebuilds a mapped ELF file from a process's memory. Without privileges, that is the only place where a deleted
// library still exists. Its loaded parts hold the build ID, the unwind information and the exported symbols.
#pragma once

#include "runtime/process.h"

// A descriptor of a file in memory, with those parts at their offsets; or -1.
int memory_image_open(const struct process *process, const struct mapping *mapping);

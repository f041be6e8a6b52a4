// Opens the very file that a process has mapped, though its name may now be gone, or another file's, or only mean
// something in another mount namespace.
#pragma once

#include "runtime/process.h"

// A descriptor for reading, or -1 with errno set.
int mapped_file_open(const struct process *process, const struct mapping *mapping);

// Finds a cgroup of the unified hierarchy and the processes in it.
#pragma once

#include "target/procfs.h"

// `path` is the cgroup's directory, or its path within the hierarchy as /proc/PID/cgroup gives it.
MUST_USE struct error *cgroup_open(const char *path, int *descriptor);

// Adds the processes of the cgroup and of all those below it.
void cgroup_list_processes(int descriptor, pid_vector *pids);

// The registers that a walk starts from, for a thread that ptrace holds and for one that is left asleep.
#pragma once

#include "engine/ptrace/live_walk.h"
#include "engine/ptrace/task_files.h"

#include <sys/user.h>

struct walk_registers registers_of_stopped(const struct user_regs_struct *registers);

// The kernel shows a sleeper's pc, stack pointer and call arguments. This works out the frame pointer from the
// stack, and the thread pointer unless it is given. `walk` has been begun.
struct walk_registers registers_of_sleeper(struct live_walk *walk, const struct task_blockage *blockage,
                                           uint64_t thread_pointer);

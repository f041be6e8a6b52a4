// Why a thread that is blocked in a system call is waiting.
#pragma once

#include "engine/engine.h"

enum wait_reason wait_reason_of_syscall(long number);

// Whether the call brings its thread's CPU time up to date, which is when the scheduler sees that a turn is over.
bool syscall_invites_preemption(long number);

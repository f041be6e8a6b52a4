// Why a thread that is blocked in a system call is waiting.
#pragma once

#include "engine/engine.h"

enum wait_reason wait_reason_of_syscall(long number);

// Keeps Ctrl-Z from suspending wick while it holds a target's thread, which would then stand still as long as wick
// does.
#pragma once

#include <stdbool.h>

// Catches SIGTSTP, unless that is ignored, and stops doing so.
void suspension_guard(void);
void suspension_unguard(void);

// A tracer brackets each stop with these. The first fails while wick is being suspended.
bool suspension_enter(void);
void suspension_leave(void);

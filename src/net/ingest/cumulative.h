// Go's allocation, mutex and block profiles count from the start of the process. Only what is new in one is stored.
#pragma once

#include "model/profile.h"

// Takes `earlier` away from `later`, in the kinds that are cumulative. If anything has shrunk then the process has
// restarted, and all of `later` is new. With a NULL `earlier` nothing is known to be new, and those kinds are dropped.
void subtract_cumulative(struct profile *later, const struct profile *earlier);

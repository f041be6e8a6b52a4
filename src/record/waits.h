// Tells a thread that waits for a lock from one that waits for work. Both sleep on a futex; only the stack differs.
#pragma once

#include "target/target.h"

// Never WAIT_UNKNOWN.
enum wait_class wait_classify(const struct profile *profile, struct target *target, stack_id stack);

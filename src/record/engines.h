// Picks the engine that a recording uses.
#pragma once

#include "engine/engine.h"

// `name` is NULL for the best one that works here; a fall-back is announced in one line on standard error.
MUST_USE struct error *engine_choose(const char *name, const struct engine_type **type);

// Says why "bpf" or "ptrace" cannot run here, if it cannot.
MUST_USE struct error *engine_check(const char *name);

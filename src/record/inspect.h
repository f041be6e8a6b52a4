// Looks at one process as a recording would, without sampling or stopping it.
#pragma once

#include "target/target.h"

struct inspection {
    struct target_world world;
    struct target target;
    VECTOR(char *) warnings;
};

// `inspection` starts as zero, and must not move afterwards.
MUST_USE struct error *inspect_process(struct inspection *inspection, pid_t pid);
void inspection_free(struct inspection *inspection);

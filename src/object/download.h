// Debug files from the debuginfod servers in $DEBUGINFOD_URLS.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// All zeros at first.
struct downloads {
    _Atomic bool has_given_up;
};

// Returns a descriptor, or -1. Samples wait meanwhile, so unless $DEBUGINFOD_MAXTIME sets another limit, a download
// that takes over ten seconds is dropped with a warning that names `file_name`, and no other is tried.
int debuginfod_fetch(struct downloads *downloads, const char *build_id, const char *file_name);

// What the first lines of a text tell: whether `perf script` wrote it, and in which layout.
#pragma once

#include "format/format.h"

enum confidence perf_script_detect(struct str head);
// Whether its records are lines that have neither a time nor a frame.
bool perf_has_bare_headers(struct str head);

// Times in a URL, as wick's and Pyroscope's APIs take them.
#pragma once

#include "base/error.h"

// RFC 3339, "now", "now-10m", or a number since 1970 whose size tells whether it is seconds, ms, us or ns.
// Leaves `*time` alone when `text` is empty. The error is a usage error that names the parameter.
MUST_USE struct error *parse_api_time(const char *parameter, const char *text, int64_t now, int64_t *time);

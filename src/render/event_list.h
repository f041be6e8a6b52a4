// One event as a line, for a person or for a script. Offsets count from `origin`.
#pragma once

#include "model/profile.h"

void event_write_text(const struct profile *profile, const struct event *event, int64_t origin, struct buffer *out);
// `time` is RFC 3339 where the profile has a wall clock, and otherwise an offset such as "1.5s": --since takes both.
void event_write_json(const struct profile *profile, const struct event *event, int64_t origin, struct buffer *out);

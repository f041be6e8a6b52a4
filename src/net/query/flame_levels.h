// Pyroscope's FlameGraph message. Each level is a run of bars: the gap since the last bar, total, self, name.
#pragma once

#include "model/measure.h"

// Adds the message's fields to a buffer in memory. Beyond about `most_nodes` bars, the narrowest children of each
// bar become one called "other".
void flame_levels_write(const struct profile *profile, struct measure measure, size_t most_nodes, struct buffer *out);

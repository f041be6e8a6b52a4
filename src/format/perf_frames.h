// Names perf's frames as FlameGraph's stackcollapse-perf.pl does; docs/formats.md lists where it departs from it.
#pragma once

#include "format/format.h"
#include "format/perf_line.h"

// Adds the row's frames, leaf first. There are several where a JIT's map joins inlined methods with "->".
void perf_add_frames(struct profile *profile, struct perf_naming naming, struct perf_row row, u32_vector *frames);
// The root frame, or 0 when the layout has no name for the task.
frame_id perf_root_frame(struct profile *profile, struct perf_naming naming, struct perf_task task);
// `frame` with the file and line of a row that -F +srcline added under it.
frame_id perf_frame_with_source(struct profile *profile, frame_id frame, struct str row);

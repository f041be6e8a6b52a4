// What `record` says at the end: the hottest functions, and how far the profile can be trusted.
#pragma once

#include "model/measure.h"
#include "record/recorder.h"

// A table of the functions with the most self time, under a heading. `width` is the terminal's, or 0.
void summary_add_hottest(const struct profile *profile, struct measure measure, size_t rows, size_t width,
                         struct buffer *out);

// The whole summary, with a remedy for each share of bad samples that is high.
void summary_add(const struct profile *profile, const struct recorder_progress *progress, size_t width,
                 struct buffer *out);

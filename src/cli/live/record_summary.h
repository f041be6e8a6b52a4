// What `record` says at the end: the hottest functions, and how far the profile can be trusted.
#pragma once

#include "model/measure.h"
#include "record/recorder.h"

// Gives a remedy for each share of bad samples that is high. It is meant for standard error.
void summary_add(const struct profile *profile, const struct recorder_progress *progress, struct buffer *out);

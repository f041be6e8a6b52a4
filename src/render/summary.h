// What a profile holds: its kinds, events, time range and origin.
#pragma once

#include "model/measure.h"

void summary_write_text(const struct profile *profile, struct buffer *out);
void summary_write_json(const struct profile *profile, struct buffer *out);

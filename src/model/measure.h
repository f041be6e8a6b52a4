// Which number of which samples a report shows.
#pragma once

#include "base/units.h"
#include "model/profile.h"

enum value_type {
    VALUE_WEIGHT,
    VALUE_SAMPLES,
    VALUE_BYTES
};

struct measure {
    kind_id kind;
    enum value_type value;
};

// A kind whose unit is "samples" keeps its count, which may be fractional, in the weight.
struct measure measure_of(const struct profile *profile, kind_id kind, enum value_type value);
const char *measure_name(const struct profile *profile, struct measure measure);
const char *measure_unit(const struct profile *profile, struct measure measure);
amount measure_total(const struct profile *profile, struct measure measure);
// "1.25 s", "12.5 MiB" or "1,234", by the unit.
struct short_text format_amount(amount value, const char *unit);

// 0 for a sample of another kind.
static inline amount measure_sample(struct measure measure, const struct sample *sample) {
    if (sample->kind != measure.kind)
        return 0;
    if (measure.value == VALUE_WEIGHT)
        return sample->weight;
    return measure.value == VALUE_SAMPLES ? sample->count : (uint64_t)sample->bytes;
}

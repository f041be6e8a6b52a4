#include "model/measure.h"

struct measure measure_of(const struct profile *profile, kind_id kind, enum value_type value) {
    struct measure weight = {kind, VALUE_WEIGHT};
    bool weight_is_count = strcmp(measure_unit(profile, weight), UNIT_SAMPLES) == 0;
    return value == VALUE_SAMPLES && weight_is_count ? weight : (struct measure){kind, value};
}

const char *measure_name(const struct profile *profile, struct measure measure) {
    return measure.kind < profile->kinds.count ? profile_text(profile, profile->kinds.items[measure.kind].name) : "";
}

const char *measure_unit(const struct profile *profile, struct measure measure) {
    if (measure.value == VALUE_BYTES)
        return UNIT_BYTES;
    if (measure.value == VALUE_SAMPLES || measure.kind >= profile->kinds.count)
        return UNIT_SAMPLES;
    return profile_text(profile, profile->kinds.items[measure.kind].unit);
}

amount measure_total(const struct profile *profile, struct measure measure) {
    amount total = 0;
    VECTOR_FOR_EACH(sample, &profile->samples)
        total += measure_sample(measure, sample);
    return total;
}

struct short_text format_amount(amount value, const char *unit) {
    if (strcmp(unit, UNIT_NANOSECONDS) == 0)
        return format_duration((double)value);
    return strcmp(unit, UNIT_BYTES) == 0 ? format_size((double)value) : format_count(value);
}

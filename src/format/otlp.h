// OpenTelemetry's profiles: the body of an ExportProfilesServiceRequest, as of opentelemetry-proto v1.10.0.
#pragma once

#include "model/profile.h"

#define OTLP_PROFILES_PATH "/v1development/profiles"

MUST_USE struct error *otlp_decode(struct str request, struct profile *profile);
// Adds to a buffer in memory. Each profile's id derives from `seed`, so the same input gives the same bytes.
// OTLP has one value for a sample, so the bytes that `io` moved are left out.
void otlp_encode(const struct profile *profile, uint64_t seed, struct buffer *out);

// Prometheus-style label selectors, such as {service_name="shop", host=~"web-.*"}.
#pragma once

#include "store/query.h"

// Adds a matcher for each condition, with its text in `arena`. An empty selector has none. Errors are usage errors.
MUST_USE struct error *selector_parse(struct str text, struct arena *arena, struct store_query *query);

// The parameters that all of wick's own queries share: since, until, last, event and label.
#pragma once

#include "net/http/exchange.h"
#include "store/query.h"

// Sets the query's range, kind and matchers. With a `prefix`, as in base_since, whatever is not given with the prefix
// is taken from the parameters without it. The query borrows from the exchange.
MUST_USE struct error *query_from_parameters(struct exchange *exchange, const char *prefix, struct store_query *query);
// Adds every value of a parameter that may be repeated.
void parameter_values(const struct exchange *exchange, const char *name, text_vector *values);

// wick's own queries; docs/http-api.md describes them. Each gives the exchange its reply, or returns an error:
// a usage error for a bad request, a limit for too large an answer, and otherwise a failure of the store.
#pragma once

#include "net/http/exchange.h"
#include "store/store.h"

typedef struct error *query_handler(struct store *store, struct exchange *exchange);

MUST_USE query_handler answer_kinds;
MUST_USE query_handler answer_labels;
MUST_USE query_handler answer_series;
MUST_USE query_handler answer_profile;
MUST_USE query_handler answer_view;
// Any call of Pyroscope's QuerierService, by the end of the path.
MUST_USE query_handler answer_querier;

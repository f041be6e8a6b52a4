// Has ClickHouse do a query's merging, so that only the sums come back.
#pragma once

#include "store/clickhouse/connection.h"

// Adds the sums to the answer. With stacks, a key's `stack` is a position in `stack_hashes`, for the caller to replace.
MUST_USE struct error *clickhouse_sum(struct clickhouse *clickhouse, struct answer *answer, u64_vector *stack_hashes);
// The one service that the query asks for, or NULL.
const char *query_service(const struct store_query *query);

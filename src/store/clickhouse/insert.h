// Writes uploads to ClickHouse. Frames and stacks are known by a hash of their content, so any number of servers agree
// on them without talking to each other.
#pragma once

#include "store/clickhouse/connection.h"

// `written` remembers which frames and stacks the tables already have. It only saves work, and starts as zero.
MUST_USE struct error *clickhouse_put(struct clickhouse *clickhouse, struct map *written,
                                      const struct upload *const *uploads, size_t count);

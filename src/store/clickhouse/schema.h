// The tables, and their upkeep. A statement that defines or drops is sent to each node, so a cluster needs no Keeper.
#pragma once

#include "store/clickhouse/connection.h"

// Brings every node up to the current schema, and sets `is_sharded`.
MUST_USE struct error *clickhouse_migrate(struct clickhouse *clickhouse);
// Fails unless every shard answers.
MUST_USE struct error *clickhouse_check(struct clickhouse *clickhouse);
// Drops the days that end before `cutoff`.
MUST_USE struct error *clickhouse_drop_days(struct clickhouse *clickhouse, int64_t cutoff);

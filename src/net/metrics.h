// What a server counts about itself. All zeros is a fresh set; any thread may add to it.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"

enum metric {
    METRIC_RECEIVED_BYTES,
    METRIC_UPLOADS,
    METRIC_ENTRIES,
    METRIC_SAMPLES,
    METRIC_STORE_WRITES,
    METRIC_STORE_FAILURES,
    METRIC_STORE_WRITE_TIME, // ns
    METRIC_QUERIES,
    METRIC_QUERY_TIME, // ns
    METRIC_SCRAPES,
    METRIC_SCRAPE_FAILURES,
    METRIC_PENDING_UPLOADS,
    METRIC_QUEUED_BYTES,
    METRIC_COUNT,
};

enum {
    HTTP_STATUS_LIMIT = 600
};

struct metrics {
    atomic_uint_least64_t values[METRIC_COUNT];
    atomic_uint_least64_t replies[HTTP_STATUS_LIMIT];
};

// In Prometheus's text format.
void metrics_write(const struct metrics *metrics, struct buffer *out);

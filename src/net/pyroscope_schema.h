// Paths and field numbers of Pyroscope's API, from github.com/grafana/pyroscope/api v1.6.0. Its times are ms.
#pragma once

#define PYROSCOPE_PUSH_PATH "/push.v1.PusherService/Push"
#define PYROSCOPE_QUERIER_PATH "/querier.v1.QuerierService/"
// Connect's unary calls, in binary.
#define CONNECT_CONTENT_TYPE "application/proto"

// types/v1
enum {
    LABEL_PAIR_NAME = 1,
    LABEL_PAIR_VALUE = 2
};
enum {
    LABELS_PAIR = 1
};
enum {
    SERIES_LABEL = 1,
    SERIES_POINT = 2
};
enum {
    POINT_VALUE = 1,
    POINT_TIME = 2
};
enum {
    PROFILE_TYPE_ID = 1,
    PROFILE_TYPE_NAME = 2,
    PROFILE_TYPE_SAMPLE_TYPE = 4, // followed by the sample's unit, the period's type and the period's unit
};
enum {
    STATS_HAS_DATA = 1,
    STATS_OLDEST = 2,
    STATS_NEWEST = 3
};

// push/v1
enum {
    PUSH_REQUEST_SERIES = 1
};
enum {
    RAW_SERIES_LABEL = 1,
    RAW_SERIES_SAMPLE = 2
};
enum {
    RAW_SAMPLE_PROFILE = 1,
    RAW_SAMPLE_ID = 2
};

// querier/v1. The requests' fields are in the table of calls in query/querier.c.
enum {
    RESPONSE_ITEM = 1,
    SERIES_RESPONSE_LABELS = 2
};
enum {
    FLAME_GRAPH_NAME = 1,
    FLAME_GRAPH_LEVEL = 2,
    FLAME_GRAPH_TOTAL = 3,
    FLAME_GRAPH_MAX_SELF = 4
};
enum {
    LEVEL_VALUES = 1
};
enum {
    PROFILE_FORMAT_FLAME_GRAPH = 1,
    PROFILE_FORMAT_PPROF = 4
};
enum {
    STACKTRACES_RESPONSE_PPROF = 5,
    PPROF_PROFILE = 1
};

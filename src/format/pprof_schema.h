// Field numbers from proto/profile.proto in github.com/google/pprof. Text is an index into the string table.
#pragma once

enum pprof_profile_field {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_DROP_FRAMES = 7,
    PPROF_KEEP_FRAMES = 8,
    PPROF_TIME = 9,
    PPROF_DURATION = 10,
    PPROF_PERIOD_TYPE = 11,
    PPROF_PERIOD = 12,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_SAMPLE_TYPE = 14,
    PPROF_DOC_URL = 15,
    PPROF_FIELDS,
};

// The first field of a mapping, a location and a function.
enum {
    PPROF_ID = 1
};
enum {
    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT = 2,
    PPROF_TYPE_FIELDS
};
// Locations are leaf first.
enum {
    PPROF_SAMPLE_LOCATIONS = 1,
    PPROF_SAMPLE_VALUES = 2,
    PPROF_SAMPLE_LABEL = 3
};
enum {
    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT = 2,
    PPROF_LABEL_NUMBER = 3,
    PPROF_LABEL_FIELDS
};
enum {
    PPROF_MAPPING_START = 2,
    PPROF_MAPPING_OFFSET = 4,
    PPROF_MAPPING_FILE = 5,
    PPROF_MAPPING_HAS_FUNCTIONS = 7,
    PPROF_MAPPING_FIELDS,
};
// Lines are innermost first: each was inlined into the next.
enum {
    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_ADDRESS = 3,
    PPROF_LOCATION_LINE = 4
};
enum {
    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER = 2,
    PPROF_LINE_FIELDS
};
enum {
    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYSTEM_NAME = 3,
    PPROF_FUNCTION_FILE = 4,
    PPROF_FUNCTION_FIELDS
};

// wick's own convention: the sample type after a kind's weight, named KIND + this, holds the bytes that it moved.
#define PPROF_BYTES_MOVED "_bytes_moved"

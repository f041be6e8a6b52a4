// Field numbers of OTLP profiles, from opentelemetry-proto v1.10.0 (profiles/v1development and common/v1).
// Text, and most else, is an index into the request's one dictionary, where item 0 of each table means none.
#pragma once

#include "model/frame.h"

enum {
    OTLP_REQUEST_RESOURCE = 1,
    OTLP_REQUEST_DICTIONARY = 2
};
enum otlp_table {
    OTLP_MAPPINGS = 1,
    OTLP_LOCATIONS = 2,
    OTLP_FUNCTIONS = 3,
    OTLP_LINKS = 4,
    OTLP_STRINGS = 5,
    OTLP_ATTRIBUTES = 6,
    OTLP_STACKS = 7,
    OTLP_TABLES,
};
// ResourceProfiles and ScopeProfiles have one shape: a description, then their parts.
enum {
    OTLP_GROUP_DESCRIPTION = 1,
    OTLP_GROUP_PART = 2
};
enum {
    OTLP_RESOURCE_ATTRIBUTE = 1
};
enum {
    OTLP_SCOPE_NAME = 1,
    OTLP_SCOPE_VERSION = 2
};
enum {
    OTLP_PROFILE_SAMPLE_TYPE = 1,
    OTLP_PROFILE_SAMPLE = 2,
    OTLP_PROFILE_TIME = 3,
    OTLP_PROFILE_DURATION = 4,
    OTLP_PROFILE_PERIOD_TYPE = 5,
    OTLP_PROFILE_PERIOD = 6,
    OTLP_PROFILE_ID = 7,
    OTLP_PROFILE_ATTRIBUTES = 11,
};
enum {
    OTLP_TYPE_NAME = 1,
    OTLP_TYPE_UNIT = 2,
    OTLP_TYPE_FIELDS
};
// Up to v1.9.0, fields 2, 3 and 4 were values, attributes and link.
enum {
    OTLP_SAMPLE_STACK = 1,
    OTLP_SAMPLE_ATTRIBUTES = 2,
    OTLP_SAMPLE_LINK = 3,
    OTLP_SAMPLE_VALUES = 4,
    OTLP_SAMPLE_TIMES = 5,
};
enum {
    OTLP_STACK_LOCATIONS = 1
}; // leaf first
enum {
    OTLP_MAPPING_START = 1,
    OTLP_MAPPING_OFFSET = 3,
    OTLP_MAPPING_FILE = 4,
    OTLP_MAPPING_FIELDS
};
enum {
    OTLP_LOCATION_MAPPING = 1,
    OTLP_LOCATION_ADDRESS = 2,
    OTLP_LOCATION_LINE = 3,
    OTLP_LOCATION_ATTRIBUTES = 4
};
enum {
    OTLP_LINE_FUNCTION = 1,
    OTLP_LINE_NUMBER = 2,
    OTLP_LINE_FIELDS
};
enum {
    OTLP_FUNCTION_NAME = 1,
    OTLP_FUNCTION_SYSTEM_NAME = 2,
    OTLP_FUNCTION_FILE = 3,
    OTLP_FUNCTION_FIELDS
};
// KeyValue's key is text, or else an index in field 3. KeyValueAndUnit's is an index, and its field 3 the unit.
enum {
    OTLP_ATTRIBUTE_KEY = 1,
    OTLP_ATTRIBUTE_VALUE = 2,
    OTLP_ATTRIBUTE_KEY_INDEX = 3
};
enum {
    OTLP_VALUE_TEXT = 1,
    OTLP_VALUE_BOOLEAN = 2,
    OTLP_VALUE_INTEGER = 3,
    OTLP_VALUE_REAL = 4,
    OTLP_VALUE_INDEX = 8
};

// OpenTelemetry's semantic conventions.
#define OTLP_FRAME_TYPE "profile.frame.type"

struct otlp_label_name {
    const char *label, *attribute;
    bool is_resource, is_integer;
};

// NULL `label` ends it.
extern const struct otlp_label_name otlp_label_names[];
// By `enum frame_kind`; NULL where there is none.
extern const char *const otlp_frame_types[FRAME_KIND_COUNT];

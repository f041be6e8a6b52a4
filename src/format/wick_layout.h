// What the encoder and the decoder of .wick chunks must agree on.
#pragma once

#include "base/hash.h"
#include "base/str.h"

enum {
    CHUNK_HAS_WALL_CLOCK = 1,
    CHUNK_CHECKED_HEADER_BYTES = 60
};

enum chunk_section {
    SECTION_STRINGS = 1,
    SECTION_FRAMES,
    SECTION_STACKS,
    SECTION_LABELS,
    SECTION_DESCRIPTION,
    SECTION_SAMPLES,
    SECTION_EVENTS,
    SECTION_LIMIT,
};

enum {
    FRAME_NAME,
    FRAME_FILE,
    FRAME_MODULE,
    FRAME_LINE,
    FRAME_TRAITS,
    FRAME_COLUMNS
};
enum {
    STACK_PARENT,
    STACK_FRAME,
    STACK_COLUMNS
};
enum {
    SAMPLE_TIME,
    SAMPLE_KIND,
    SAMPLE_STACK,
    SAMPLE_LABELS,
    SAMPLE_COUNT,
    SAMPLE_WEIGHT,
    SAMPLE_BYTES,
    SAMPLE_COLUMNS
};
enum {
    EVENT_TIME,
    EVENT_DURATION,
    EVENT_TYPE,
    EVENT_LABELS,
    EVENT_STACK,
    EVENT_KEYS,
    EVENT_VALUES,
    EVENT_COLUMNS
};

static inline uint32_t chunk_checksum(struct str bytes) {
    return (uint32_t)hash_bytes(bytes.data, bytes.length);
}

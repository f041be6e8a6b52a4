// Clocks, and durations, sizes and times as people write and read them.
#pragma once

#include <time.h>

#include "base/error.h"
#include "base/str.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static inline int64_t clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

// "1.5s", "1h30m", "200ms"; a bare number is seconds. The errors here are usage errors.
MUST_USE struct error *parse_duration(const char *text, int64_t *nanoseconds);
// "200M", "1.5GiB", "4096"; K, M, G and T are powers of 1,024.
MUST_USE struct error *parse_size(const char *text, uint64_t *bytes);
// RFC 3339, in ns since 1970. A space may stand for the T, the seconds or the whole time of day may be left out,
// and without a zone the time is local.
bool parse_timestamp(struct str text, int64_t *time);
// "03:00" or "03:00:15.5", in ns since midnight.
bool parse_time_of_day(struct str text, int64_t *since_midnight);

// Returned by value, for use as printf("%s", format_size(bytes).text).
struct short_text {
    char text[48];
};

struct short_text format_duration(double nanoseconds); // 1.25 s
struct short_text format_size(double bytes);           // 12.5 MiB
struct short_text format_count(long double count);     // 1,234,567
struct short_text format_timestamp(int64_t time);      // RFC 3339 in UTC, with the digits that it needs
struct short_text format_local_time(int64_t time);     // 2026-01-31 03:00:15

// Whether a number is whole and fits 64 bits. On x86 the way through a double is several times quicker.
static inline bool real_is_whole(long double value, uint64_t *whole) {
    double rounded = (double)value;
    if (rounded >= 0 && rounded < 0x1p53) {
        *whole = (uint64_t)(int64_t)rounded;
        return (int64_t)rounded == value;
    }
    *whole = value >= 0 && value < 0x1p64L ? (uint64_t)value : 0;
    return *whole == value;
}

#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

struct unit {
    const char *name;
    int64_t size;
};

static const struct unit time_units[] = {
    {"ns", 1},     {"us", MICROSECOND}, {"µs", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND},  {"sec", SECOND},
    {"m", MINUTE}, {"min", MINUTE},     {"h", HOUR},         {"d", DAY},          {"w", 7 * DAY},
};

// Removes the leading bytes that are, or are not, part of a number.
static struct str take_run(struct str *text, bool numeric) {
    size_t length = 0;
    while (length < text->length && (is_digit(text->data[length]) || text->data[length] == '.') == numeric)
        length++;
    struct str run = str_head(*text, length);
    *text = str_skip(*text, length);
    return str_trim(run);
}

static int64_t time_unit_size(struct str name) {
    for (size_t i = 0; i < ARRAY_SIZE(time_units); i++) {
        if (str_is(name, time_units[i].name))
            return time_units[i].size;
    }
    return 0;
}

struct error *parse_duration(const char *text, int64_t *nanoseconds) {
    struct str rest = str_trim(str_from(text));
    long double total = 0;
    bool is_first = true;
    do {
        long double number = 0;
        bool has_number = str_to_real(take_run(&rest, true), &number);
        struct str name = take_run(&rest, false);
        int64_t size = is_first && !name.length && !rest.length ? SECOND : time_unit_size(name);
        total += number * size;
        if (!has_number || !size || total > (long double)INT64_MAX / 2)
            return error_usage("'%s' is not a duration; write it like 500ms, 30s, 10m or 6h", text);
        is_first = false;
    } while (rest.length);
    *nanoseconds = llroundl(total);
    return NULL;
}

struct error *parse_size(const char *text, uint64_t *bytes) {
    static const char prefixes[] = "kmgt";
    struct str rest = str_trim(str_from(text));
    long double number = 0;
    bool has_number = str_to_real(take_run(&rest, true), &number);
    rest = str_trim(rest);
    const char *prefix = rest.length ? strchr(prefixes, rest.data[0] | 0x20) : NULL;
    if (prefix) {
        number = ldexpl(number, 10 * (int)(prefix - prefixes + 1));
        rest = str_skip(rest, 1);
        str_take_prefix(&rest, "i");
    }
    if (!has_number || (rest.length && !str_is(rest, "B") && !str_is(rest, "b")) || number > (long double)INT64_MAX)
        return error_usage("'%s' is not a size; write it like 512K, 200M or 2G", text);
    *bytes = (uint64_t)number;
    return NULL;
}

static bool take_digits(struct str *text, size_t most_digits, int highest, int *value) {
    size_t length = 0;
    for (*value = 0; length < MIN(most_digits, text->length) && is_digit(text->data[length]); length++)
        *value = *value * 10 + text->data[length] - '0';
    *text = str_skip(*text, length);
    return length && *value <= highest;
}

static bool take_time_of_day(struct str *text, int64_t *since_midnight) {
    int hour = 0;
    int minute = 0;
    long double seconds = 0;
    if (!take_digits(text, 2, 23, &hour) || !str_take_prefix(text, ":") || !take_digits(text, 2, 59, &minute))
        return false;
    if (str_take_prefix(text, ":") && (!str_to_real(take_run(text, true), &seconds) || seconds >= 61))
        return false;
    *since_midnight = hour * HOUR + minute * MINUTE + llroundl(seconds * SECOND);
    return true;
}

bool parse_time_of_day(struct str text, int64_t *since_midnight) {
    return take_time_of_day(&text, since_midnight) && !text.length;
}

static bool parse_zone(struct str text, int64_t *offset) {
    *offset = 0;
    if (str_is(text, "Z") || str_is(text, "z") || str_is(text, "UTC"))
        return true;
    bool is_west = str_take_prefix(&text, "-");
    int hours = 0;
    int minutes = 0;
    if ((!is_west && !str_take_prefix(&text, "+")) || !take_digits(&text, 2, 23, &hours))
        return false;
    str_take_prefix(&text, ":");
    if (text.length && !take_digits(&text, 2, 59, &minutes))
        return false;
    *offset = (is_west ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return !text.length;
}

static bool take_date(struct str *text, struct tm *date) {
    if (!take_digits(text, 4, 2200, &date->tm_year) || date->tm_year < 1900 || !str_take_prefix(text, "-") ||
        !take_digits(text, 2, 12, &date->tm_mon) || !str_take_prefix(text, "-") ||
        !take_digits(text, 2, 31, &date->tm_mday))
        return false;
    date->tm_year -= 1900;
    date->tm_mon--;
    // timegm() carries a day that does not exist over into another month.
    struct tm carried = *date;
    timegm(&carried);
    return carried.tm_mon == date->tm_mon;
}

bool parse_timestamp(struct str text, int64_t *time) {
    struct tm date = {.tm_isdst = -1};
    int64_t since_midnight = 0;
    if (!take_date(&text, &date))
        return false;
    bool has_time = str_take_prefix(&text, "T") || str_take_prefix(&text, "t") || str_take_prefix(&text, " ");
    if (has_time && !take_time_of_day(&text, &since_midnight))
        return false;
    date.tm_hour = (int)(since_midnight / HOUR);
    int64_t offset = 0;
    if (text.length && !parse_zone(str_trim(text), &offset))
        return false;
    *time = (text.length ? timegm(&date) : mktime(&date)) * SECOND + since_midnight % HOUR - offset;
    return true;
}

// Three significant digits.
static struct short_text with_unit(double number, const char *unit) {
    struct short_text result;
    int decimals = (fabs(number) < 9.995) + (fabs(number) < 99.95);
    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, number, unit);
    return result;
}

struct short_text format_duration(double nanoseconds) {
    double size = fabs(nanoseconds);
    if (size >= 3 * (double)HOUR)
        return with_unit(nanoseconds / (double)HOUR, "h");
    if (size >= 10 * (double)MINUTE)
        return with_unit(nanoseconds / (double)MINUTE, "min");
    if (size >= 999.5e6)
        return with_unit(nanoseconds / 1e9, "s");
    if (size >= 999.5e3)
        return with_unit(nanoseconds / 1e6, "ms");
    if (size >= 999.5)
        return with_unit(nanoseconds / 1e3, "µs");
    struct short_text result;
    snprintf(result.text, sizeof(result.text), "%.0f ns", nanoseconds);
    return result;
}

struct short_text format_size(double bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1024 && unit + 1 < ARRAY_SIZE(names); unit++)
        bytes /= 1024;
    if (unit)
        return with_unit(bytes, names[unit]);
    struct short_text result;
    snprintf(result.text, sizeof(result.text), "%.0f B", bytes);
    return result;
}

static struct short_text format_whole_count(uint64_t count) {
    struct short_text result = {0};
    size_t digits = 1;
    for (uint64_t rest = count; rest >= 10; rest /= 10)
        digits++;
    char *next = result.text + digits + (digits - 1) / 3;
    for (size_t i = 0; i < digits; i++, count /= 10) {
        if (i && i % 3 == 0)
            *--next = ',';
        *--next = (char)('0' + count % 10);
    }
    return result;
}

struct short_text format_count(long double count) {
    uint64_t whole = 0;
    if (real_is_whole(count, &whole))
        return format_whole_count(whole);
    struct short_text result = {0};
    char digits[32];
    if (fabsl(count) >= 1e24L || (count != 0 && fabsl(count) < 0.01L)) {
        snprintf(result.text, sizeof(result.text), "%.3Lg", count);
        return result;
    }
    snprintf(digits, sizeof(digits), "%.2Lf", count);
    struct str number = str_from(digits);
    size_t point = str_find_char(number, '.');
    if (!str_take_suffix(&number, ".00"))
        str_take_suffix(&number, "0");
    for (size_t i = 0, length = 0; i < number.length; i++) {
        if (i && i < point && is_digit(digits[i - 1]) && (point - i) % 3 == 0)
            result.text[length++] = ',';
        result.text[length++] = digits[i];
    }
    return result;
}

struct short_text format_timestamp(int64_t time) {
    struct short_text result;
    int64_t fraction = (time % SECOND + SECOND) % SECOND;
    time_t seconds = time / SECOND - (time % SECOND < 0);
    struct tm parts;
    size_t length = strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    int digits = 9;
    for (; digits > 3 && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    snprintf(result.text + length, sizeof(result.text) - length, ".%0*dZ", digits, (int)fraction);
    return result;
}

struct short_text format_local_time(int64_t time) {
    struct short_text result;
    time_t seconds = time / SECOND;
    struct tm parts;
    strftime(result.text, sizeof(result.text), "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &parts));
    return result;
}

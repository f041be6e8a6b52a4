#include "net/api_time.h"

#include <math.h>

#include "base/units.h"

// Seconds stay below this until the year 5138, and milliseconds passed it in 1973.
static const long double least_in_smaller_unit = 1e11L;

static bool parse_number(struct str text, int64_t *time) {
    long double number = 0;
    if (!str_to_real(text, &number) || number < 0)
        return false;
    int64_t unit = SECOND;
    while (unit > 1 && number * unit >= least_in_smaller_unit * SECOND)
        unit /= 1000;
    *time = llroundl(fminl(number * unit, INT64_MAX / 2));
    return true;
}

struct error *parse_api_time(const char *parameter, const char *text, int64_t now, int64_t *time) {
    struct str rest = str_from(text);
    int64_t ago = 0;
    if (str_take_prefix(&rest, "now-"))
        TRY(error_wrap(parse_duration(rest.data, &ago), "%s", parameter));
    if (str_is(rest, "now") || rest.data != text)
        *time = now - ago;
    else if (*text && !parse_number(rest, time) && !parse_timestamp(rest, time))
        return error_usage("%s: '%s' is not a time; use RFC 3339, or seconds since 1970", parameter, text);
    if (*text)
        *time = MAX(*time, 0);
    return NULL;
}

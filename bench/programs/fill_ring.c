// fill_ring FROM TO: makes TO a full six-hour ring. Each of its two-minute segments holds all that the ring FROM does,
// stretched to that length.
#include "base/file.h"
#include "base/terminal.h"
#include "format/wick.h"
#include "store/ring.h"
#include "store/ring_files.h"

#include <fcntl.h>

#define SEGMENT (2 * MINUTE)

enum {
    SEGMENTS = 180,
    LEVEL = 9,
};

static int64_t moved(int64_t time, const struct profile *profile, int64_t start) {
    double place = (double)(time - profile->start) / (double)(profile->end - profile->start);
    return (start + (int64_t)(place * (double)SEGMENT)) / MICROSECOND * MICROSECOND;
}

static struct error *fill(const char *from, int folder) {
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    TRY(ring_read(from, &(struct read_options){0}, profile));
    int64_t start = clock_ns(CLOCK_REALTIME) / SECOND * SECOND - SEGMENTS * SEGMENT;
    for (uint64_t number = 0; number < SEGMENTS; number++, start += SEGMENT) {
        VECTOR_FOR_EACH(sample, &profile->samples)
            sample->time = moved(sample->time, profile, start);
        VECTOR_FOR_EACH(event, &profile->events)
            event->time = moved(event->time, profile, start);
        profile->start = start;
        profile->end = start + SEGMENT;
        AUTO_BUFFER struct buffer chunk = {0};
        TRY(chunk_encode(profile, NULL, LEVEL, &chunk));
        int failure =
            private_file_put(folder, ring_segment_name((struct ring_segment){number, true}).text, buffer_str(&chunk));
        if (failure)
            return error_errno(failure, "cannot write a segment");
    }
    return private_file_put(folder, RING_MARKER, STR("")) ? error_new("cannot mark the ring") : NULL;
}

int main(int count, char **arguments) {
    struct error *error =
        count == 3 ? fill(arguments[1], private_folder_open(AT_FDCWD, arguments[2])) : error_new("fill_ring FROM TO");
    log_error_as_warning(error);
    return error != NULL;
}

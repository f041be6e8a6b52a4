// A flight recorder's folder as a SOURCE.
#include "cli/sources.h"
#include "store/ring.h"

static bool find_time_range(const char *source, int64_t *start, int64_t *end) {
    struct error *error = ring_time_range(source, start, end);
    bool is_known = !error;
    error_free(error);
    return is_known;
}

static struct error *read_ring(const char *source, const struct load_request *request,
                               const struct read_options *options, struct profile *profile) {
    (void)request;
    return ring_read(source, options, profile);
}

const struct source_type source_ring = {
    .claims = ring_is_folder, .find_time_range = find_time_range, .read = read_ring};

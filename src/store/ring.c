#include "store/ring.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/terminal.h"
#include "format/wick.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

struct segment_name ring_segment_name(struct ring_segment segment) {
    struct segment_name name;
    snprintf(name.text, sizeof name.text, "%012" PRIu64 "%s.wick", segment.number, segment.sealed ? "" : ".live");
    return name;
}

static bool parse_name(const char *name, struct ring_segment *segment) {
    struct str rest = str_from(name);
    bool has_number = str_to_u64(str_take_until(&rest, '.'), &segment->number);
    segment->sealed = str_is(rest, "wick");
    return has_number && segment->number < INT64_MAX && strcmp(ring_segment_name(*segment).text, name) == 0;
}

bool ring_is_folder(const char *path) {
    AUTO_FREE char *marker = xasprintf("%s/" RING_MARKER, path);
    return access(marker, F_OK) == 0;
}

static int by_number_then_sealed(const void *left, const void *right) {
    const struct ring_segment *a = left;
    const struct ring_segment *b = right;
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(b->sealed, a->sealed);
}

struct error *ring_list(int folder, ring_segment_list *segments) {
    AUTO_CLOSE int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = own < 0 ? NULL : fdopendir(own);
    if (!entries)
        return error_errno(errno, "cannot list the ring's folder");
    own = -1;
    segments->count = 0;
    // One pass can miss both names of a segment that is sealed meanwhile. Two cannot.
    for (int pass = 0; pass < 2; pass++, rewinddir(entries)) {
        struct ring_segment segment;
        for (const struct dirent *entry; (entry = readdir(entries));) {
            if (parse_name(entry->d_name, &segment))
                vector_push(segments, segment);
        }
    }
    closedir(entries);
    vector_sort(segments, by_number_then_sealed);
    size_t kept = 0;
    VECTOR_FOR_EACH(segment, segments) {
        if (kept == 0 || segments->items[kept - 1].number != segment->number)
            segments->items[kept++] = *segment;
    }
    segments->count = kept;
    return NULL;
}

int ring_open_segment(int folder, uint64_t number) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int file = openat(folder, ring_segment_name((struct ring_segment){number, false}).text, flags);
    if (file < 0 && errno == ENOENT)
        file = openat(folder, ring_segment_name((struct ring_segment){number, true}).text, flags);
    return file;
}

struct segment_span ring_scan_segment(int file) {
    struct segment_span span = {.start = NO_TIME, .end = NO_TIME, .last_end = NO_TIME};
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return span;
    char bytes[WICK_HEADER_BYTES];
    while (span.whole_bytes < (uint64_t)status.st_size &&
           pread(file, bytes, sizeof bytes, (off_t)span.whole_bytes) == sizeof bytes) {
        struct chunk_header header;
        struct error *damage = chunk_header_parse((struct str){bytes, sizeof bytes}, &header);
        if (damage) {
            // The reader looks for the chunks beyond it, whose times are unknown here.
            error_free(damage);
            span.whole_bytes = (uint64_t)status.st_size;
            span.is_damaged = true;
            break;
        }
        if (span.whole_bytes + sizeof bytes + header.packed_bytes > (uint64_t)status.st_size)
            break;
        span.whole_bytes += sizeof bytes + header.packed_bytes;
        if (header.start == NO_TIME)
            continue;
        span.start = span.start == NO_TIME ? header.start : MIN(span.start, header.start);
        span.end = MAX(span.end, header.end);
        span.last_end = header.end;
    }
    return span;
}

struct error *ring_read_segment(int file, const char *name, const struct read_options *options,
                                struct profile *profile) {
    struct segment_span span = ring_scan_segment(file);
    bool is_outside = options->has_time_range && (span.end < options->since || span.start > options->until);
    if (span.whole_bytes == 0 || (is_outside && !span.is_damaged))
        return NULL;
    AUTO_BUFFER struct buffer contents = {0};
    TRY(error_wrap(read_descriptor(file, LIMIT_WHOLE_INPUT, &contents), "%s", name));
    AUTO_INPUT struct input input = {0};
    input_from_memory(&input, str_head(buffer_str(&contents), span.whole_bytes), name);
    log_error_as_warning(error_wrap(format_wick.read(&input, options, profile), "%s", name));
    return NULL;
}

struct visit {
    const struct read_options *options;
    struct profile *profile;
    int64_t start, end;
};

typedef struct error *visitor(struct visit *visit, int file, const char *name);

static struct error *each_segment(const char *path, visitor *visit_one, struct visit *visit) {
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_errno(errno, "cannot read the folder %s", path);
    AUTO_VECTOR ring_segment_list segments = {0};
    TRY(ring_list(folder, &segments));
    VECTOR_FOR_EACH(segment, &segments) {
        AUTO_FREE char *name = xasprintf("%s/%s", path, ring_segment_name(*segment).text);
        AUTO_CLOSE int file = ring_open_segment(folder, segment->number);
        if (file < 0 && errno != ENOENT)
            return error_errno(errno, "cannot read %s", name);
        if (file >= 0)
            TRY(visit_one(visit, file, name));
    }
    return NULL;
}

static struct error *visit_for_times(struct visit *visit, int file, const char *name) {
    (void)name;
    struct segment_span span = ring_scan_segment(file);
    if (span.start != NO_TIME) {
        visit->start = visit->start == NO_TIME ? span.start : MIN(visit->start, span.start);
        visit->end = span.last_end;
    }
    return NULL;
}

struct error *ring_time_range(const char *path, int64_t *start, int64_t *end) {
    struct visit visit = {.start = *start, .end = NO_TIME};
    TRY(each_segment(path, visit_for_times, &visit));
    *start = visit.start;
    *end = MAX(*end, visit.end);
    return NULL;
}

static struct error *visit_for_samples(struct visit *visit, int file, const char *name) {
    return ring_read_segment(file, name, visit->options, visit->profile);
}

struct error *ring_read(const char *path, const struct read_options *options, struct profile *profile) {
    TRY(each_segment(path, visit_for_samples, &(struct visit){.options = options, .profile = profile}));
    profile_set_metadata(profile, "format", format_wick.name);
    profile->has_wall_clock = true;
    return error_wrap(profile_validate(profile), "%s", path);
}

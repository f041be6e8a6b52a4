#include "store/ring_writer.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/terminal.h"
#include "format/wick.h"
#include "store/ring_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    LIVE_LEVEL = 1,
    SEALED_LEVEL = 9,
    DISK_BLOCK = 4096,
    SEGMENTS_PER_AGE = 4,
    SEGMENTS_PER_SIZE = 6,
    LARGEST_OPEN_SEGMENT = 8 << 20, // bounds the memory that sealing takes
    LARGEST_BACKLOG = 4 << 20,
    LOCK_TRIES = 25,
};

#define LOCK_PAUSE (20 * MILLISECOND) // an agent that was just killed still holds the lock for a moment
#define LONGEST_BACKLOG MINUTE

// As `du` counts, unless the ring is so small that whole blocks would waste most of it.
static uint64_t on_disk(const struct ring_writer *ring, uint64_t size) {
    return ring->limits.max_size < 64 * DISK_BLOCK ? size : size + DISK_BLOCK;
}

static size_t closed_count(const struct ring_writer *ring) {
    return ring->segments.count - (ring->open_file >= 0);
}

static void drop_oldest(struct ring_writer *ring) {
    if (closed_count(ring) == 0)
        close(TAKE_FD(ring->open_file));
    unlinkat(ring->folder, ring_segment_name(ring->segments.items[0].segment).text, 0);
    memmove(ring->segments.items, ring->segments.items + 1, --ring->segments.count * sizeof(struct held_segment));
}

// Drops old segments until `size` more bytes fit, and says whether they do. The newest `spared` are never dropped.
static bool make_room(struct ring_writer *ring, uint64_t size, size_t spared) {
    uint64_t needed = on_disk(ring, size);
    for (size_t i = ring->segments.count - spared; i < ring->segments.count; i++)
        needed += on_disk(ring, ring->segments.items[i].size);
    if (needed > ring->limits.max_size)
        return false;
    size_t keep = spared;
    for (; keep < ring->segments.count; keep++) {
        needed += on_disk(ring, ring->segments.items[ring->segments.count - 1 - keep].size);
        if (needed > ring->limits.max_size)
            break;
    }
    while (ring->segments.count > keep)
        drop_oldest(ring);
    return true;
}

static void drop_expired(struct ring_writer *ring, int64_t now) {
    while (ring->segments.count && now - ring->segments.items[0].born > ring->limits.max_age)
        drop_oldest(ring);
}

static struct error *compact(const struct ring_writer *ring, struct ring_segment segment, struct buffer *out) {
    AUTO_CLOSE int file = ring_open_segment(ring->folder, segment.number);
    if (file < 0)
        return error_errno(errno, "cannot read %s", ring_segment_name(segment).text);
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    TRY(ring_read_segment(file, ring_segment_name(segment).text, &(struct read_options){0}, profile));
    TRY(profile_validate(profile));
    return chunk_encode(profile, NULL, SEALED_LEVEL, out);
}

// Replaces the last segment's run of small chunks by one. Where there is no room for both, it is sealed as it is.
static void seal_last(struct ring_writer *ring) {
    close_descriptor(&ring->open_file);
    ring->open_file = -1;
    struct ring_segment open = vector_last(&ring->segments).segment;
    struct ring_segment sealed = {open.number, true};
    AUTO_BUFFER struct buffer chunk = {0};
    struct error *error = compact(ring, open, &chunk);
    if (!error && make_room(ring, chunk.length, 1) &&
        private_file_put(ring->folder, ring_segment_name(sealed).text, buffer_str(&chunk)) == 0) {
        unlinkat(ring->folder, ring_segment_name(open).text, 0);
        vector_last(&ring->segments).size = chunk.length;
    } else if (renameat(ring->folder, ring_segment_name(open).text, ring->folder, ring_segment_name(sealed).text)) {
        sealed = open;
    }
    error_free(error);
    vector_last(&ring->segments).segment = sealed;
    ring->seals++;
}

static int append_backlog(struct ring_writer *ring) {
    if (ring->open_file < 0) {
        struct ring_segment segment = {ring->next_number, false};
        ring->open_file = private_file_create(ring->folder, ring_segment_name(segment).text);
        if (ring->open_file < 0)
            return errno;
        ring->next_number++;
        vector_push(&ring->segments, (struct held_segment){segment, 0, ring->backlog_born});
    }
    struct held_segment *last = &vector_last(&ring->segments);
    int failure = write_fully(ring->open_file, ring->backlog.data, ring->backlog.length);
    if (failure)
        (void)!ftruncate(ring->open_file, (off_t)last->size);
    else
        last->size += ring->backlog.length;
    return failure;
}

static void clear_backlog(struct ring_writer *ring) {
    ring->backlog.length = 0;
    ring->backlog_samples = 0;
}

static void drop_backlog(struct ring_writer *ring) {
    ring->dropped_samples += ring->backlog_samples;
    clear_backlog(ring);
}

// A disk that is full for a moment costs nothing. When it stays full, the newest samples take the place of the oldest.
static struct error *write_backlog(struct ring_writer *ring, bool is_urgent) {
    bool is_open = ring->open_file >= 0;
    if (!make_room(ring, ring->backlog.length, is_open) && is_open)
        seal_last(ring);
    if (!make_room(ring, ring->backlog.length, ring->open_file >= 0)) {
        drop_backlog(ring);
        return error_new("--max-size is too small for even one second of this recording");
    }
    int failure = append_backlog(ring);
    while ((failure == ENOSPC || failure == EDQUOT) && is_urgent && closed_count(ring) > 1) {
        drop_oldest(ring);
        failure = append_backlog(ring);
    }
    if (!failure)
        clear_backlog(ring);
    else if (is_urgent)
        drop_backlog(ring);
    if (failure == EFBIG && ring->open_file >= 0 && vector_last(&ring->segments).size > 0)
        seal_last(ring);
    return failure ? error_errno(failure, "cannot write in %s", ring->path) : NULL;
}

static void complain_once(struct ring_writer *ring, struct error *error) {
    if (error && !ring->has_complained)
        log_warning("%s; the ring keeps what it has, and wick keeps trying", error->message);
    if (!error && ring->has_complained)
        log_message("writing in %s again", ring->path);
    ring->has_complained = error != NULL;
    error_free(error);
}

static bool is_time_to_seal(const struct ring_writer *ring, int64_t now) {
    if (ring->open_file < 0 || vector_last(&ring->segments).size == 0)
        return false;
    const struct held_segment *open = &vector_last(&ring->segments);
    return now - open->born >= MIN(ring->limits.seal_interval, ring->limits.max_age / SEGMENTS_PER_AGE) ||
           open->size >= MIN(ring->limits.max_size / SEGMENTS_PER_SIZE, LARGEST_OPEN_SEGMENT);
}

void ring_writer_add(struct ring_writer *ring, struct profile *profile) {
    int64_t now = clock_ns(CLOCK_BOOTTIME);
    // The newest segment must end with the newest sample, even when the clock has been put back.
    if (profile->end < ring->last_end && ring->open_file >= 0)
        seal_last(ring);
    ring->last_end = profile->end;
    if (ring->backlog.length == 0)
        ring->backlog_born = ring->last_add;
    ring->last_add = now;
    profile->lost += TAKE_LEAVING(ring->dropped_samples, 0);
    ring->backlog_samples += profile->samples.count + profile->lost;
    struct error *error = chunk_encode(profile, NULL, LIVE_LEVEL, &ring->backlog);
    bool is_urgent = ring->backlog.length > MIN(ring->limits.max_size / SEGMENTS_PER_SIZE, LARGEST_BACKLOG) ||
                     now - ring->backlog_born > LONGEST_BACKLOG;
    drop_expired(ring, now);
    complain_once(ring, error ? error : write_backlog(ring, is_urgent));
    if (is_time_to_seal(ring, now))
        seal_last(ring);
}

struct error *ring_writer_finish(struct ring_writer *ring) {
    struct error *error = ring->backlog.length ? write_backlog(ring, true) : NULL;
    if (ring->open_file >= 0 && vector_last(&ring->segments).size > 0)
        seal_last(ring);
    return error_advise(error, "the last samples are lost");
}

void ring_writer_copy_window(const struct ring_writer *ring, int64_t window, uint64_t size, struct buffer *out) {
    int64_t since = clock_ns(CLOCK_BOOTTIME) - window;
    size_t first = ring->segments.count;
    for (uint64_t total = ring->backlog.length; first > 0; first--) {
        total += ring->segments.items[first - 1].size;
        if (total > size || (first < ring->segments.count && ring->segments.items[first].born <= since))
            break;
    }
    for (size_t i = first; i < ring->segments.count; i++) {
        AUTO_CLOSE int file = ring_open_segment(ring->folder, ring->segments.items[i].segment.number);
        if (file >= 0)
            error_free(read_descriptor(file, LIMIT_WHOLE_INPUT, out));
    }
    if (ring->backlog.length <= size)
        buffer_add_str(out, buffer_str(&ring->backlog));
}

static bool is_empty(int folder) {
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count == 2;
}

// A folder that holds other things is the user's to manage. The ring's own files are private in any case.
static void make_private(const struct ring_writer *ring) {
    struct stat status;
    if (fstat(ring->folder, &status) != 0 || (status.st_mode & 077) == 0)
        return;
    if (!is_empty(ring->folder) || fchmod(ring->folder, 0700) != 0) {
        if (status.st_mode & 022)
            log_warning("other users can write in %s, and so remove the ring's files", ring->path);
    }
}

static struct error *lock_folder(struct ring_writer *ring) {
    ring->lock = openat(ring->folder, RING_MARKER, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (ring->lock >= 0)
        give_to_sudo_caller(ring->lock);
    else if (errno == EEXIST)
        ring->lock = openat(ring->folder, RING_MARKER, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (ring->lock < 0)
        return error_errno(errno, "cannot write in %s", ring->path);
    for (int tries = 1; flock(ring->lock, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK)
            return error_errno(errno, "cannot lock %s", ring->path);
        if (tries == LOCK_TRIES)
            return error_new("%s is in use by another agent; stop that one, or give another --dir", ring->path);
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE}, NULL);
    }
    return NULL;
}

// Between runs only the time of day can tell an age.
static void adopt(struct ring_writer *ring, struct ring_segment segment) {
    ring->next_number = segment.number + 1;
    if (segment.sealed)
        unlinkat(ring->folder, ring_segment_name((struct ring_segment){segment.number, false}).text, 0);
    AUTO_CLOSE int file = ring_open_segment(ring->folder, segment.number);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return;
    struct segment_span span = ring_scan_segment(file);
    if (span.whole_bytes == 0 && !segment.sealed) {
        unlinkat(ring->folder, ring_segment_name(segment).text, 0);
        return;
    }
    int64_t today = clock_ns(CLOCK_REALTIME);
    int64_t start = span.start > 0 ? span.start : status.st_mtime * SECOND;
    int64_t born = ring->last_add - MAX(today - start, 0);
    vector_push(&ring->segments, (struct held_segment){segment, (uint64_t)status.st_size, born});
    if (!segment.sealed)
        seal_last(ring);
}

struct error *ring_writer_open(struct ring_writer *ring, const char *path, struct ring_limits limits) {
    *ring = (struct ring_writer){
        .path = path, .limits = limits, .folder = private_folder_open(AT_FDCWD, path), .lock = -1, .open_file = -1};
    if (ring->folder < 0)
        return error_errno(errno, "cannot use the folder %s", path);
    make_private(ring);
    TRY(lock_folder(ring));
    private_file_sweep(ring->folder);
    ring->last_add = clock_ns(CLOCK_BOOTTIME);
    AUTO_VECTOR ring_segment_list found = {0};
    TRY(ring_list(ring->folder, &found));
    VECTOR_FOR_EACH(segment, &found)
        adopt(ring, *segment);
    // Numbers start from the time, so that they do not repeat in a ring that has been emptied.
    uint64_t by_time = (uint64_t)(clock_ns(CLOCK_REALTIME) / (100 * MILLISECOND));
    ring->next_number = MAX(ring->next_number, by_time);
    drop_expired(ring, ring->last_add);
    make_room(ring, 0, 0);
    return NULL;
}

void ring_writer_free(struct ring_writer *ring) {
    if (!ring->path)
        return;
    close_descriptor(&ring->open_file);
    close_descriptor(&ring->lock);
    close_descriptor(&ring->folder);
    vector_free(&ring->segments);
    buffer_free(&ring->backlog);
}

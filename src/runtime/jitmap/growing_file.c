#include "runtime/jitmap/growing_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    PIECE_SIZE = 1 << 20,
    LONGEST_PENDING = 65 << 20,
    START_TIME_AFTER_NAME = 20
};

// Files are stamped by a coarse clock.
static const int64_t stamp_tolerance = 50 * MILLISECOND;

static int64_t age_of(const struct stat *status) {
    int64_t seconds = MAX(MIN(status->st_mtim.tv_sec, INT64_MAX / SECOND - 1), 0);
    return clock_ns(CLOCK_REALTIME) - (seconds * SECOND + status->st_mtim.tv_nsec);
}

// From the 22nd field of /proc/PID/stat. A process that has gone is given the benefit of the doubt.
static bool is_older_than_process(const struct stat *status, pid_t pid) {
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
    AUTO_BUFFER struct buffer text = {0};
    error_free(read_file(path, 4096, &text));
    struct str rest = str_skip(buffer_str(&text), str_find_last_char(buffer_str(&text), ')')), word = {0};
    for (int i = 0; i <= START_TIME_AFTER_NAME; i++)
        word = str_take_word(&rest);
    int64_t ticks;
    return str_to_i64(word, &ticks) &&
           age_of(status) > clock_ns(CLOCK_BOOTTIME) - ticks * (SECOND / sysconf(_SC_CLK_TCK)) + stamp_tolerance;
}

bool growing_file_open(struct growing_file *file, const struct process *process, const char *path) {
    AUTO_CLOSE int fd = process_open_own_file(process, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    if (is_older_than_process(&status, process->pid)) {
        errno = ESTALE;
        return false;
    }
    *file = (struct growing_file){.is_open = true, .fd = TAKE_FD(fd)};
    return true;
}

bool growing_file_read(struct growing_file *file, struct time_span *written) {
    struct stat status;
    uint64_t now = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    if (!file->is_open || fstat(file->fd, &status) != 0)
        return false;
    // A JVM writes its perf map afresh each time that it is asked for one.
    if ((uint64_t)status.st_size < file->offset)
        file->offset = file->pending.length = 0;
    if (file->pending.length > LONGEST_PENDING)
        file->pending.length = 0;
    size_t wanted = MIN((uint64_t)status.st_size - file->offset, PIECE_SIZE);
    ssize_t got = wanted ? pread(file->fd, buffer_reserve(&file->pending, wanted), wanted, (off_t)file->offset) : 0;
    int64_t age = age_of(&status);
    uint64_t changed = now - MIN((uint64_t)MAX(age, 0), now);
    // Of a file that has just been found, only the last line's time is known.
    *written = (struct time_span){MIN(file->read_at_ns, changed), changed};
    if (got < PIECE_SIZE)
        file->read_at_ns = now;
    if (got <= 0)
        return false;
    file->offset += (uint64_t)got;
    file->pending.length += (size_t)got;
    return true;
}

void growing_file_consume(struct growing_file *file, size_t length) {
    file->pending.length -= length;
    memmove(file->pending.data, file->pending.data + length, file->pending.length);
}

void growing_file_close(struct growing_file *file) {
    if (file->is_open)
        close(file->fd);
    buffer_free(&file->pending);
    *file = (struct growing_file){0};
}

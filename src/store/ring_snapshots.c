#include "store/ring_snapshots.h"

#include "store/ring_files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define SNAPSHOT_FOLDER "snapshots"

static int is_snapshot(const struct dirent *entry) {
    return is_digit(entry->d_name[0]) && str_ends_with(str_from(entry->d_name), ".wick");
}

// Names begin with the time, so they sort by age.
static void make_room(int folder, uint64_t room) {
    struct dirent **entries = NULL;
    uint64_t used = 0;
    for (int i = scandirat(folder, ".", &entries, is_snapshot, alphasort); i-- > 0;) {
        struct stat status;
        if (fstatat(folder, entries[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            used += (uint64_t)status.st_size;
        if (used > room)
            unlinkat(folder, entries[i]->d_name, 0);
        free(entries[i]);
    }
    free(entries);
}

// A reason holds a process's name, which can be anything.
static char *name_for(const char *reason) {
    int64_t now = clock_ns(CLOCK_REALTIME);
    time_t seconds = now / SECOND;
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));
    char *name = xasprintf("%s.%03dZ-%.80s.wick", stamp, (int)(now % SECOND / MILLISECOND), reason);
    for (char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '.' && *at != '-')
            *at = '_';
    }
    return name;
}

struct error *ring_snapshot(const struct ring_writer *ring, struct snapshot_limits limits, const char *reason,
                            char **path) {
    AUTO_BUFFER struct buffer contents = {0};
    ring_writer_copy_window(ring, limits.window, limits.max_size, &contents);
    if (contents.length == 0)
        return error_new("no snapshot taken: --max-snapshot-size is too small for even the newest part of the ring");
    AUTO_CLOSE int folder = private_folder_open(ring->folder, SNAPSHOT_FOLDER);
    if (folder < 0)
        return error_errno(errno, "cannot make %s/" SNAPSHOT_FOLDER, ring->path);
    make_room(folder, limits.max_size - MIN(contents.length, limits.max_size));
    AUTO_FREE char *name = name_for(reason);
    int failure = private_file_put(folder, name, buffer_str(&contents));
    if (failure)
        return error_errno(failure, "cannot write a snapshot in %s/" SNAPSHOT_FOLDER, ring->path);
    *path = xasprintf("%s/" SNAPSHOT_FOLDER "/%s", ring->path, name);
    return NULL;
}

#include "target/mapped_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/str.h"
#include "target/memory_image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

// Devices are not compared, nor an inode's upper half: overlayfs and btrfs show other ones in stat than in maps.
static int keep_if_mapped(int file, const struct mapping *mapping) {
    struct stat status;
    if (file < 0 || (fstat(file, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)mapping->inode))
        return file;
    close(file);
    errno = ESTALE;
    return -1;
}

static int open_proc_link(const struct process *process, const char *name) {
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", process->live_tid, name);
    AUTO_CLOSE int place = open(path, O_PATH | O_CLOEXEC);
    return reopen_regular_file(place);
}

int mapped_file_open(const struct process *process, const struct mapping *mapping) {
    int file = keep_if_mapped(process_open_file(process, mapping->path), mapping);
    int failure = errno;
    char range[64];
    snprintf(range, sizeof range, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    if (file < 0)
        file = keep_if_mapped(open_proc_link(process, range), mapping);
    if (file < 0)
        file = keep_if_mapped(open_proc_link(process, "exe"), mapping);
    if (file < 0 && !str_starts_with(str_from(mapping->path), "/memfd:"))
        file = memory_image_open(process, mapping);
    errno = failure;
    return file;
}

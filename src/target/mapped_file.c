#include "target/mapped_file.h"

#include "base/file.h"
#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    LARGEST_IMAGE = 512 << 20,
    COPY_STEP = 4096,
};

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

static bool copy_range(const struct process *process, const struct maps_line *line, int image) {
    char page[COPY_STEP];
    for (uint64_t done = 0; done < line->end - line->start; done += sizeof page) {
        uint64_t offset = line->file_offset + done;
        if (offset > LARGEST_IMAGE)
            return false;
        if (process_read(process, line->start + done, page, sizeof page) &&
            pwrite(image, page, sizeof page, (off_t)offset) != sizeof page)
            return false;
    }
    return true;
}

// Without privileges a deleted library exists only in the process's memory. Its loaded parts, put back at their
// offsets, still hold the build ID, the unwind information and the exported symbols.
static int rebuild_from_memory(const struct process *process, const struct mapping *mapping) {
    AUTO_BUFFER struct buffer maps = {0};
    AUTO_CLOSE int image = memfd_create("wick-image", MFD_CLOEXEC);
    bool has_header = false;
    if (image < 0 || !procfs_read(process->live_tid, "maps", &maps))
        return -1;
    // Backwards, so that a page that is mapped twice ends up as its unrelocated, read-only copy.
    for (struct str rest = str_trim(buffer_str(&maps)); rest.length;) {
        size_t line_end = str_find_last_char(rest, '\n');
        struct str text = str_skip(rest, line_end == STR_NOT_FOUND ? 0 : line_end + 1);
        rest = str_head(rest, line_end == STR_NOT_FOUND ? 0 : line_end);
        struct maps_line line;
        if (!procfs_parse_maps_line(text, &line) || line.inode != mapping->inode || line.device != mapping->device)
            continue;
        if (!copy_range(process, &line, image))
            return -1;
        has_header |= line.file_offset == 0;
    }
    return has_header ? TAKE_FD(image) : -1;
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
        file = rebuild_from_memory(process, mapping);
    errno = failure;
    return file;
}

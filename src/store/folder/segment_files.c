#include "store/folder/segment_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

struct short_text segment_file_name(int64_t hour, uint64_t number) {
    struct short_text name;
    snprintf(name.text, sizeof(name.text), "%.13s.%06" PRIu64 ".segment", format_timestamp(hour).text, number);
    return name;
}

static bool parse_name(const char *name, struct segment_file *file) {
    struct str rest = str_from(name);
    struct str hour = str_take_until(&rest, '.');
    AUTO_FREE char *timestamp = xasprintf("%.*s:00:00Z", STR_ARG(hour));
    return parse_timestamp(str_from(timestamp), &file->hour) && str_to_u64(str_take_until(&rest, '.'), &file->number) &&
           strcmp(segment_file_name(file->hour, file->number).text, name) == 0;
}

static int compare_files(const void *left, const void *right) {
    const struct segment_file *a = left;
    const struct segment_file *b = right;
    return a->hour != b->hour ? COMPARE(a->hour, b->hour) : COMPARE(a->number, b->number);
}

struct error *segment_files_list(int folder, segment_files *files) {
    files->count = 0;
    // A descriptor of its own, because threads that shared one would share its position.
    AUTO_CLOSE int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!listing)
        return error_errno(errno, "cannot list the store's folder");
    descriptor = -1;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct segment_file file = {0};
        struct stat status;
        if (!parse_name(entry->d_name, &file) || fstatat(folder, entry->d_name, &status, 0) != 0)
            continue;
        file.size = (uint64_t)status.st_size;
        file.modified = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
        vector_push(files, file);
    }
    closedir(listing);
    vector_sort(files, compare_files);
    return NULL;
}

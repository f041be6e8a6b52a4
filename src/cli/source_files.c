// Files, standard input and folders of profiles as SOURCEs.
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/terminal.h"
#include "cli/sources.h"
#include "format/wick.h"

static bool claims_anything(const char *source) {
    (void)source;
    return true;
}

static bool find_file_time_range(const char *source, int64_t *start, int64_t *end) {
    struct stat status;
    if (strcmp(source, "-") == 0 || stat(source, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_INPUT struct input input = {0};
    struct error *error = input_open(&input, source);
    bool is_wick = !error && str_starts_with(input_peek(&input, WICK_HEADER_BYTES), WICK_MAGIC);
    error_free(error);
    if (is_wick)
        wick_scan_time_range(&input, start, end);
    return is_wick;
}

static struct error *read_one_file(const char *source, const struct load_request *request,
                                   const struct read_options *options, struct profile *profile) {
    (void)request;
    AUTO_INPUT struct input input = {0};
    TRY(input_open(&input, source));
    return format_read(NULL, &input, options, profile);
}

const struct source_type source_file = {claims_anything, find_file_time_range, read_one_file};

static bool claims_folder(const char *source) {
    struct stat status;
    return strcmp(source, "-") != 0 && stat(source, &status) == 0 && S_ISDIR(status.st_mode);
}

typedef VECTOR(char *) path_list;

static void free_paths(path_list *paths) {
    VECTOR_FOR_EACH(path, paths)
        free(*path);
    vector_free(paths);
}

// The regular files that are not hidden, by name. The .old files that `record` leaves are earlier runs, not parts.
static struct error *list_files(const char *folder, path_list *paths) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return error_errno(errno, "cannot read the folder %s", folder);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path =
            xasprintf("%s%s%s", folder, str_ends_with(str_from(folder), "/") ? "" : "/", entry->d_name);
        struct stat status;
        if (entry->d_name[0] != '.' && !str_ends_with(str_from(path), ".old") && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode))
            vector_push(paths, TAKE(path));
    }
    free(entries);
    return NULL;
}

static bool find_folder_time_range(const char *source, int64_t *start, int64_t *end) {
    CLEANUP(free_paths) path_list paths = {0};
    error_free(list_files(source, &paths));
    VECTOR_FOR_EACH(path, &paths) {
        if (!find_file_time_range(*path, start, end))
            return false;
    }
    return true;
}

static struct error *read_folder(const char *source, const struct load_request *request,
                                 const struct read_options *options, struct profile *profile) {
    (void)request;
    CLEANUP(free_paths) path_list paths = {0};
    TRY(list_files(source, &paths));
    size_t profiles = 0;
    const char *first_other = NULL;
    VECTOR_FOR_EACH(path, &paths) {
        AUTO_INPUT struct input input = {0};
        TRY(input_open(&input, *path));
        const struct format *format = format_detect(&input);
        if (format)
            TRY(format_read(format, &input, options, profile));
        else if (!first_other)
            first_other = *path;
        profiles += format != NULL;
    }
    if (!profiles)
        return error_new("%s: the folder holds no profile", source);
    if (first_other)
        log_warning("%s: passed over %zu of %zu files, which are not profiles; the first is %s", source,
                    paths.count - profiles, paths.count, first_other);
    return NULL;
}

const struct source_type source_folder = {claims_folder, find_folder_time_range, read_folder};

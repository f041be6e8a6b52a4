#include "cli/live/record_files.h"

#include "base/file.h"
#include "cli/output.h"
#include "format/wick.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    STREAM_LEVEL = 3,
    MOST_SAMPLES_IN_MEMORY = 4000000,
};

static struct error *check_writable(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return error_errno(EISDIR, "cannot write %s", path);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return NULL;
    AUTO_FREE char *folder = xasprintf("%.*s.", (int)(str_basename(str_from(path)).data - path), path);
    if (faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) != 0)
        return error_advise(error_errno(errno, "cannot write %s", path), "name another place with -o");
    return NULL;
}

struct error *record_files_plan(struct record_files *files, const text_vector *paths) {
    static const char *const usual[] = {"profile.wick", "profile.html"};
    *files = (struct record_files){.keeps_older = paths->count == 0, .stream_fd = -1};
    for (size_t i = 0; i < (paths->count ? paths->count : ARRAY_SIZE(usual)); i++) {
        struct record_file file = {.path = paths->count ? paths->items[i] : usual[i]};
        TRY(output_format(file.path, NULL, &file.format));
        TRY(check_writable(file.path));
        vector_push(&files->files, file);
    }
    VECTOR_FOR_EACH(file, &files->files) {
        struct stat status;
        bool can_be_replaced = stat(file->path, &status) != 0 || S_ISREG(status.st_mode);
        if (!files->stream && file->format == &format_wick && can_be_replaced)
            files->stream = file;
    }
    return NULL;
}

static void move_older_aside(struct record_files *files) {
    if (!files->keeps_older)
        return;
    files->keeps_older = false;
    VECTOR_FOR_EACH(file, &files->files) {
        AUTO_FREE char *older = xasprintf("%s.old", file->path);
        (void)rename(file->path, older);
    }
}

static struct error *start_stream(struct record_files *files, struct str chunk) {
    move_older_aside(files);
    struct output_file file;
    TRY(output_file_open(&file, files->stream->path, 0666));
    AUTO_CLOSE int descriptor = fcntl(file.out.descriptor, F_DUPFD_CLOEXEC, 0);
    buffer_add_str(&file.out, chunk);
    TRY(output_file_close(&file, NULL));
    files->stream_fd = TAKE_FD(descriptor);
    return NULL;
}

static struct error *extend_stream(struct record_files *files, struct str chunk) {
    files->stream_is_whole = false;
    if (files->stream_fd < 0) {
        TRY(start_stream(files, chunk));
    } else {
        int failure = write_fully(files->stream_fd, chunk.data, chunk.length);
        if (failure) {
            (void)!ftruncate(files->stream_fd, (off_t)files->stream_size);
            return error_advise(error_errno(failure, "cannot write %s", files->stream->path),
                                "it keeps what was recorded before that");
        }
    }
    files->stream_size += chunk.length;
    files->stream_is_whole = true;
    return NULL;
}

struct error *record_files_add(struct record_files *files, const struct profile *profile, bool is_last) {
    size_t before = files->chunks.length;
    TRY(chunk_encode(profile, NULL, STREAM_LEVEL, &files->chunks));
    files->sample_count += profile->samples.count;
    bool is_streaming = before == 0 ? !is_last : files->stream_is_whole;
    if (!files->stream || !is_streaming)
        return NULL;
    return extend_stream(files, str_skip(buffer_str(&files->chunks), before));
}

struct error *record_files_load(const struct record_files *files, struct profile **profile) {
    *profile = profile_new(files->sample_count > MOST_SAMPLES_IN_MEMORY ? KEEP_ALL & ~KEEP_TIMES : KEEP_ALL);
    AUTO_INPUT struct input input = {0};
    input_from_memory(&input, buffer_str(&files->chunks), "the recording");
    return format_read(&format_wick, &input, &(struct read_options){0}, *profile);
}

static struct error *copy_chunks(const struct record_files *files, const char *path) {
    struct output_file file;
    TRY(output_file_open(&file, path, 0666));
    buffer_add_str(&file.out, buffer_str(&files->chunks));
    return output_file_close(&file, NULL);
}

// One large chunk names each function once, so it is smaller than the run of small ones that it replaces.
static struct error *finish_file(const struct record_files *files, struct record_file *file,
                                 const struct profile *profile, const struct write_options *options) {
    bool lost_times = file->format == &format_wick && !(profile->keep & KEEP_TIMES);
    struct error *error =
        lost_times ? copy_chunks(files, file->path) : output_write(file->path, file->format, profile, options);
    if (error && file == files->stream && files->stream_is_whole)
        error_free(TAKE(error));
    file->is_written = !error;
    return error;
}

struct error *record_files_finish(struct record_files *files, const struct profile *profile, const char *title) {
    move_older_aside(files);
    struct write_options options = {.measure = measure_of(profile, profile->default_kind, VALUE_WEIGHT),
                                    .title = title};
    struct error *error = NULL;
    VECTOR_FOR_EACH(file, &files->files)
        error = error_first(error, finish_file(files, file, profile, &options));
    return error;
}

struct error *record_files_rescue(const struct record_files *files, struct error *error) {
    bool is_saved = files->sample_count == 0;
    VECTOR_FOR_EACH(file, &files->files)
        is_saved |= file->is_written;
    if (!error || is_saved)
        return error;
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *path = xasprintf("%s/profile-XXXXXX.wick", folder && *folder ? folder : "/tmp");
    AUTO_CLOSE int descriptor = mkostemps(path, (int)strlen(".wick"), O_CLOEXEC);
    if (descriptor < 0)
        return error;
    give_to_sudo_caller(descriptor);
    if (write_fully(descriptor, files->chunks.data, files->chunks.length) == 0)
        return error_advise(error, "the whole recording is in %s", path);
    unlink(path);
    return error;
}

void record_files_free(struct record_files *files) {
    if (files->stream)
        close_descriptor(&files->stream_fd);
    vector_free(&files->files);
    buffer_free(&files->chunks);
}

// The store in a folder of segments. Queries read the files and share nothing with the writer.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "store/folder/hour_writer.h"
#include "store/folder/segment_files.h"
#include "store/store.h"

enum {
    MOST_OPEN_HOURS = 8,
    // These bound the dictionaries that are held in memory.
    LARGEST_SEGMENT = 256 << 20,
    MOST_NAME_BYTES = 32 << 20,
    MOST_STACK_NODES = 2 << 20,
    SEGMENTS_IN_FULL_FOLDER = 8, // at least, so that the limit on size costs a small part at a time
};
static const int64_t idle_time = 5 * MINUTE;

struct folder_store {
    struct store store;
    int folder;
    uint64_t max_size;
    pthread_mutex_t lock; // for the rest
    uint64_t size;
    VECTOR(struct hour_writer) writers;
};

static void close_writer(struct folder_store *store, struct hour_writer *writer) {
    hour_writer_close(writer);
    *writer = vector_last(&store->writers);
    store->writers.count--;
}

static struct error *close_least_used(struct folder_store *store) {
    struct hour_writer *oldest = store->writers.items;
    VECTOR_FOR_EACH(writer, &store->writers)
        if (writer->last_used < oldest->last_used)
            oldest = writer;
    TRY(hour_writer_commit(oldest, &store->size));
    close_writer(store, oldest);
    return NULL;
}

static struct hour_writer *find_writer(const struct folder_store *store, int64_t hour) {
    VECTOR_FOR_EACH(writer, &store->writers)
        if (writer->hour == hour)
            return writer;
    return NULL;
}

static bool is_full(const struct folder_store *store, const struct hour_writer *writer) {
    const struct profile *names = writer->encoder.dictionary;
    return names && (writer->size > MIN(LARGEST_SEGMENT, store->max_size / SEGMENTS_IN_FULL_FOLDER) ||
                     names->stacks.count > MOST_STACK_NODES || names->strings.arena.total > MOST_NAME_BYTES);
}

static struct error *add_rows(struct folder_store *store, const struct upload *upload, size_t first, size_t count) {
    int64_t hour = upload->rows.items[first].time / HOUR * HOUR;
    struct hour_writer *writer = find_writer(store, hour);
    if (!writer) {
        if (store->writers.count == MOST_OPEN_HOURS)
            TRY(close_least_used(store));
        vector_resize(&store->writers, store->writers.count + 1);
        writer = &vector_last(&store->writers);
        TRY(hour_writer_open(writer, store->folder, hour));
    }
    TRY(hour_writer_add(writer, upload, upload->rows.items + first, count));
    if (is_full(store, writer)) {
        TRY(hour_writer_commit(writer, &store->size));
        hour_writer_end_segment(writer);
    }
    return NULL;
}

static struct error *add_and_commit(struct folder_store *store, const struct upload *const *uploads, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct upload_row *rows = uploads[i]->rows.items;
        for (size_t first = 0, end = 0; first < uploads[i]->rows.count; first = end) {
            while (end < uploads[i]->rows.count && rows[end].time / HOUR == rows[first].time / HOUR)
                end++;
            TRY(add_rows(store, uploads[i], first, end - first));
        }
    }
    VECTOR_FOR_EACH(writer, &store->writers)
        TRY(hour_writer_commit(writer, &store->size));
    return NULL;
}

static struct error *delete_segment(struct folder_store *store, const struct segment_file *file) {
    struct hour_writer *writer = find_writer(store, file->hour);
    if (writer && writer->number == file->number)
        close_writer(store, writer);
    struct short_text name = segment_file_name(file->hour, file->number);
    if (unlinkat(store->folder, name.text, 0) != 0 && errno != ENOENT)
        return error_errno(errno, "cannot delete %s", name.text);
    store->size -= file->size;
    return NULL;
}

static struct error *keep_limits(struct folder_store *store, int64_t cutoff) {
    AUTO_VECTOR segment_files files = {0};
    TRY(segment_files_list(store->folder, &files));
    store->size = 0;
    VECTOR_FOR_EACH(file, &files)
        store->size += file->size;
    // No row is later than its hour's end, nor, unless its host's clock is wrong, than its file's last write.
    VECTOR_FOR_EACH(file, &files)
        if (store->size > store->max_size || MIN(file->hour + HOUR, file->modified) < cutoff)
            TRY(delete_segment(store, file));
    return NULL;
}

static struct error *folder_put(struct store *base, const struct upload *const *uploads, size_t count) {
    struct folder_store *store = (struct folder_store *)base;
    pthread_mutex_lock(&store->lock);
    struct error *error = add_and_commit(store, uploads, count);
    // What the writers remember may not be on disk.
    while (error && store->writers.count)
        close_writer(store, store->writers.items);
    if (!error && store->size > store->max_size)
        error = keep_limits(store, 0);
    pthread_mutex_unlock(&store->lock);
    return error;
}

static struct error *folder_expire(struct store *base, int64_t cutoff) {
    struct folder_store *store = (struct folder_store *)base;
    pthread_mutex_lock(&store->lock);
    for (size_t i = store->writers.count; i-- > 0;) {
        struct hour_writer *writer = &store->writers.items[i];
        if (clock_ns(CLOCK_MONOTONIC) - writer->last_used > idle_time)
            close_writer(store, writer);
        else if (writer->created < cutoff) // a segment that is still written to would never be old enough
            hour_writer_end_segment(writer);
    }
    struct error *error = keep_limits(store, cutoff);
    pthread_mutex_unlock(&store->lock);
    return error;
}

static struct error *select_from(const struct folder_store *store, const char *name, struct answer *answer) {
    AUTO_CLOSE int descriptor = openat(store->folder, name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ? NULL : error_errno(errno, "cannot open it");
    CLEANUP(segment_close) struct segment_reader reader;
    TRY(segment_open(&reader, descriptor));
    TRY(segment_select(&reader, answer));
    if (reader.is_damaged) {
        AUTO_FREE char *note = xasprintf("the server's file %s is damaged; uploads after the damage are missing", name);
        profile_add_note(answer->profile, note);
    }
    return NULL;
}

static struct error *folder_select(struct store *base, struct answer *answer) {
    const struct folder_store *store = (struct folder_store *)base;
    AUTO_VECTOR segment_files files = {0};
    TRY(segment_files_list(store->folder, &files));
    VECTOR_FOR_EACH(file, &files) {
        if (file->hour + HOUR <= answer->since || file->hour >= answer->query->until)
            continue;
        struct short_text name = segment_file_name(file->hour, file->number);
        struct error *error = select_from(store, name.text, answer);
        TRY(error && error->kind == ERROR_FAILURE ? error_wrap(error, "%s", name.text) : error);
    }
    return NULL;
}

static struct error *folder_check(struct store *base) {
    int folder = ((struct folder_store *)base)->folder;
    struct stat status;
    if (fstat(folder, &status) != 0 || faccessat(folder, ".", W_OK, AT_EACCESS) != 0)
        return error_errno(errno, "cannot write to the store's folder");
    return status.st_nlink ? NULL : error_new("the store's folder has been deleted");
}

static void folder_close(struct store *base) {
    struct folder_store *store = (struct folder_store *)base;
    VECTOR_FOR_EACH(writer, &store->writers)
        hour_writer_close(writer);
    vector_free(&store->writers);
    close(store->folder);
    free(store);
}

static const struct store_type folder_type = {
    folder_put, folder_select, folder_expire, folder_check, folder_close, .expiry_interval = SECOND,
};

static struct store *new_store(int folder, uint64_t max_size) {
    struct folder_store *store = xmalloc(sizeof(*store));
    *store = (struct folder_store){{&folder_type}, folder, max_size, PTHREAD_MUTEX_INITIALIZER};
    return &store->store;
}

static int make_and_open_folder(const char *path) {
    AUTO_FREE char *prefix = xstrdup(path);
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, 0777);
        *slash = '/';
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

struct error *folder_store_open(const char *path, uint64_t max_size, struct store **store) {
    AUTO_CLOSE int folder = make_and_open_folder(path);
    if (folder < 0 || faccessat(folder, ".", W_OK, AT_EACCESS) != 0)
        return error_errno(errno, "cannot use the folder %s", path);
    if (flock(folder, LOCK_EX | LOCK_NB) != 0)
        return error_new("%s is in use by another wick; give each server a folder of its own", path);
    *store = new_store(TAKE_FD(folder), max_size);
    return NULL;
}

struct store *folder_store_open_to_read(const char *path) {
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_VECTOR segment_files files = {0};
    if (folder >= 0)
        error_free(segment_files_list(folder, &files));
    return files.count ? new_store(TAKE_FD(folder), UINT64_MAX) : NULL;
}

#include "store/folder/hour_writer.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "store/folder/segment_files.h"

static struct error *learn_uploads(struct hour_writer *writer, const char *name) {
    AUTO_CLOSE int descriptor = openat(writer->folder, name, O_RDONLY | O_CLOEXEC);
    // A server that was killed may have left records in the page cache alone. Their retries are about to be told
    // that they are stored.
    if (descriptor < 0 || fdatasync(descriptor) != 0)
        return error_errno(errno, "cannot read it");
    CLEANUP(segment_close) struct segment_reader reader;
    TRY(segment_open(&reader, descriptor));
    uint64_t id = 0;
    for (struct cursor body; segment_next(&reader, &id, &body);)
        map_put(&writer->upload_ids, id, 1);
    return NULL;
}

struct error *hour_writer_open(struct hour_writer *writer, int folder, int64_t hour) {
    *writer = (struct hour_writer){.folder = folder, .hour = hour, .descriptor = -1};
    AUTO_VECTOR segment_files files = {0};
    TRY(segment_files_list(folder, &files));
    VECTOR_FOR_EACH(file, &files) {
        if (file->hour != hour)
            continue;
        struct short_text name = segment_file_name(hour, file->number);
        TRY(error_wrap(learn_uploads(writer, name.text), "%s", name.text));
        writer->number = file->number;
    }
    return NULL;
}

static struct error *start_segment(struct hour_writer *writer) {
    struct short_text name = segment_file_name(writer->hour, ++writer->number);
    writer->descriptor = openat(writer->folder, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (writer->descriptor < 0 || fsync(writer->folder) != 0)
        return error_errno(errno, "cannot create %s", name.text);
    writer->encoder.dictionary = profile_new(0);
    writer->created = clock_ns(CLOCK_REALTIME);
    buffer_add(&writer->unwritten, SEGMENT_MAGIC);
    writer->size = writer->unwritten.length;
    return NULL;
}

struct error *hour_writer_add(struct hour_writer *writer, const struct upload *upload, const struct upload_row *rows,
                              size_t row_count) {
    writer->last_used = clock_ns(CLOCK_MONOTONIC);
    if (map_find(&writer->upload_ids, upload->id))
        return NULL;
    if (writer->descriptor < 0)
        TRY(start_segment(writer));
    map_put(&writer->upload_ids, upload->id, 1);
    size_t before = writer->unwritten.length;
    segment_encode(&writer->encoder, upload, rows, row_count, &writer->unwritten);
    writer->size += writer->unwritten.length - before;
    return NULL;
}

struct error *hour_writer_commit(struct hour_writer *writer, uint64_t *bytes_written) {
    if (!writer->unwritten.length)
        return NULL;
    int code = write_fully(writer->descriptor, writer->unwritten.data, writer->unwritten.length);
    if (!code && fdatasync(writer->descriptor) != 0)
        code = errno;
    if (code) {
        struct short_text name = segment_file_name(writer->hour, writer->number);
        // Or a full disk would gain a file for each attempt.
        if (writer->size == writer->unwritten.length)
            unlinkat(writer->folder, name.text, 0);
        return error_errno(code, "cannot write %s", name.text);
    }
    *bytes_written += writer->unwritten.length;
    buffer_free(&writer->unwritten);
    return NULL;
}

void hour_writer_end_segment(struct hour_writer *writer) {
    close_descriptor(&writer->descriptor);
    writer->descriptor = -1;
    writer->size = 0;
    profile_free(TAKE(writer->encoder.dictionary));
    map_free(&writer->encoder.stacks);
}

void hour_writer_close(struct hour_writer *writer) {
    hour_writer_end_segment(writer);
    map_free(&writer->upload_ids);
    buffer_free(&writer->unwritten);
}

#include "codec/stream.h"

#define ZLIB_CONST
#include <errno.h>
#include <iconv.h>
#include <poll.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    BLOCK_BYTES = 64 << 10,
    GZIP_WINDOW_BITS = 15 + 16
};

struct descriptor_stream {
    struct stream stream;
    int descriptor;
};

static struct error *read_descriptor_stream(struct stream *stream, char *into, size_t room, size_t *got) {
    int descriptor = ((struct descriptor_stream *)stream)->descriptor;
    for (;;) {
        ssize_t count = read(descriptor, into, room);
        *got = (size_t)MAX(count, 0);
        if (count >= 0)
            return NULL;
        if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return error_errno(errno, "cannot read");
    }
}

static void free_descriptor_stream(struct stream *stream) {
    close(((struct descriptor_stream *)stream)->descriptor);
    free(stream);
}

struct stream *stream_of_descriptor(int descriptor) {
    struct descriptor_stream *self = xmalloc(sizeof(*self));
    *self = (struct descriptor_stream){{read_descriptor_stream, free_descriptor_stream}, descriptor};
    return &self->stream;
}

struct filter {
    struct stream stream;
    struct stream *source;
    struct buffer held;
    struct str pending; // the part of `held` not yet used
    bool is_inside;     // of a gzip member or a zstd frame
    // Uses some of `pending`, and gives what it can.
    struct error *(*convert)(struct filter *filter, char *into, size_t room, size_t *got);
    z_stream gzip;
    ZSTD_DCtx *zstd;
    iconv_t recoder;
};

// Sets `got` to how many bytes joined those pending.
static struct error *refill(struct filter *filter, size_t *got) {
    *got = 0;
    if (!filter->source)
        return NULL;
    memmove(filter->held.data, filter->pending.data, filter->pending.length);
    filter->held.length = filter->pending.length;
    struct error *error =
        filter->source->read(filter->source, buffer_reserve(&filter->held, BLOCK_BYTES), BLOCK_BYTES, got);
    filter->held.length += *got;
    filter->pending = buffer_str(&filter->held);
    return error;
}

static struct error *read_filter(struct stream *stream, char *into, size_t room, size_t *got) {
    struct filter *filter = (struct filter *)stream;
    for (size_t added = 1; added;) {
        size_t pending_before = filter->pending.length;
        TRY(filter->convert(filter, into, room, got));
        if (*got)
            return NULL;
        if (filter->pending.length == pending_before)
            TRY(refill(filter, &added));
    }
    stream->ended_early = filter->is_inside || (filter->source && filter->source->ended_early);
    return NULL;
}

static void free_filter(struct stream *stream) {
    struct filter *filter = (struct filter *)stream;
    if (filter->source)
        filter->source->free(filter->source);
    if (filter->gzip.state)
        inflateEnd(&filter->gzip);
    if (filter->recoder)
        iconv_close(filter->recoder);
    ZSTD_freeDCtx(filter->zstd);
    buffer_free(&filter->held);
    free(filter);
}

static struct filter *new_filter(struct str held, struct stream *source) {
    struct filter *filter = xcalloc(1, sizeof(*filter));
    filter->stream = (struct stream){read_filter, free_filter};
    filter->source = source;
    buffer_reserve(&filter->held, held.length);
    buffer_add_str(&filter->held, held);
    filter->pending = buffer_str(&filter->held);
    return filter;
}

static struct error *convert_gzip(struct filter *filter, char *into, size_t room, size_t *got) {
    *got = 0;
    // Tapes and some uploaders pad the last member with zeros.
    while (!filter->is_inside && filter->pending.length && !filter->pending.data[0])
        filter->pending = str_skip(filter->pending, 1);
    if (!filter->is_inside && !filter->pending.length)
        return NULL;
    z_stream *gzip = &filter->gzip;
    gzip->next_in = (const Bytef *)filter->pending.data;
    gzip->avail_in = (uInt)MIN(filter->pending.length, 1U << 30);
    gzip->next_out = (Bytef *)into;
    gzip->avail_out = (uInt)MIN(room, 1U << 30);
    int status = inflate(gzip, Z_NO_FLUSH);
    filter->pending = str_skip(filter->pending, (size_t)((const char *)gzip->next_in - filter->pending.data));
    *got = (size_t)((char *)gzip->next_out - into);
    filter->is_inside = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(gzip);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        return error_new("damaged gzip data (%s)", gzip->msg ? gzip->msg : "unknown fault");
    return NULL;
}

struct stream *stream_gunzip(struct str held, struct stream *source) {
    struct filter *filter = new_filter(held, source);
    filter->convert = convert_gzip;
    if (inflateInit2(&filter->gzip, GZIP_WINDOW_BITS) != Z_OK)
        out_of_memory();
    return &filter->stream;
}

static struct error *convert_zstd(struct filter *filter, char *into, size_t room, size_t *got) {
    *got = 0;
    if (!filter->is_inside && !filter->pending.length)
        return NULL;
    ZSTD_inBuffer packed = {filter->pending.data, filter->pending.length, 0};
    ZSTD_outBuffer unpacked = {into, room, 0};
    size_t wanted = ZSTD_decompressStream(filter->zstd, &unpacked, &packed);
    if (ZSTD_isError(wanted))
        return error_new("damaged zstd data (%s)", ZSTD_getErrorName(wanted));
    filter->pending = str_skip(filter->pending, packed.pos);
    filter->is_inside = wanted != 0;
    *got = unpacked.pos;
    return NULL;
}

struct stream *stream_unzstd(struct str held, struct stream *source) {
    struct filter *filter = new_filter(held, source);
    filter->convert = convert_zstd;
    filter->zstd = ZSTD_createDCtx();
    if (!filter->zstd)
        out_of_memory();
    return &filter->stream;
}

static struct error *convert_encoding(struct filter *filter, char *into, size_t room, size_t *got) {
    if (!filter->recoder)
        return error_new("this system's iconv cannot convert the file's encoding; save it as UTF-8");
    char *from = (char *)filter->pending.data;
    char *to = into;
    size_t converted = iconv(filter->recoder, &from, &filter->pending.length, &to, &room);
    filter->pending.data = from;
    // A lone surrogate.
    if (converted == (size_t)-1 && errno == EILSEQ && room) {
        filter->pending = str_skip(filter->pending, 2);
        *to++ = '?';
    }
    *got = (size_t)(to - into);
    return NULL;
}

struct stream *stream_recode(struct str held, struct stream *source, const char *encoding) {
    struct filter *filter = new_filter(held, source);
    filter->convert = convert_encoding;
    iconv_t recoder = iconv_open("UTF-8", encoding);
    filter->recoder = (intptr_t)recoder == -1 ? NULL : recoder;
    return &filter->stream;
}

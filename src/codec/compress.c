#include "codec/compress.h"

#define ZLIB_CONST
#include <pthread.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    GZIP_WINDOW_BITS = 15 + 16,
    GZIP_MEMORY_LEVEL = 8,
    BLOCK_BYTES = 64 << 10
};

void gzip_compress(struct str data, int level, struct buffer *out) {
    z_stream stream = {0};
    if (deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    for (int status = Z_OK; status != Z_STREAM_END;) {
        uInt offered = (uInt)MIN(data.length, 1U << 30);
        stream.next_in = (const Bytef *)data.data;
        stream.avail_in = offered;
        stream.next_out = (Bytef *)buffer_reserve(out, BLOCK_BYTES);
        stream.avail_out = BLOCK_BYTES;
        status = deflate(&stream, offered == data.length ? Z_FINISH : Z_NO_FLUSH);
        data = str_skip(data, offered - stream.avail_in);
        out->length += BLOCK_BYTES - stream.avail_out;
    }
    deflateEnd(&stream);
}

void zstd_compress(struct str data, int level, struct buffer *out) {
    size_t room = ZSTD_compressBound(data.length);
    size_t size = ZSTD_compress(buffer_reserve(out, room), room, data.data, data.length, level);
    // With this much room, only a failed allocation is left.
    if (ZSTD_isError(size))
        out_of_memory();
    out->length += size;
}

static pthread_key_t context_key;

static void free_context(void *context) {
    ZSTD_freeDCtx(context);
}

static void create_context_key(void) {
    pthread_key_create(&context_key, free_context);
}

// Making a context costs more than unpacking a small chunk, so each thread keeps one.
static ZSTD_DCtx *unpacking_context(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_context_key);
    ZSTD_DCtx *context = pthread_getspecific(context_key);
    if (!context) {
        context = ZSTD_createDCtx();
        if (!context)
            out_of_memory();
        pthread_setspecific(context_key, context);
    }
    return context;
}

struct error *zstd_decompress_exactly(struct str packed, size_t size, struct buffer *out) {
    size_t got = ZSTD_decompressDCtx(unpacking_context(), buffer_reserve(out, size), size, packed.data, packed.length);
    if (ZSTD_isError(got))
        return error_new("damaged zstd data (%s)", ZSTD_getErrorName(got));
    if (got != size)
        return error_new("unpacks to %zu bytes where %zu were declared", got, size);
    out->length += size;
    return NULL;
}

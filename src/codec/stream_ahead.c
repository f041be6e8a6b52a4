// Runs a stream on a thread of its own, so that a large file is unpacked while its reader parses.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "codec/stream.h"

enum {
    BLOCK_BYTES = 256 << 10,
    BLOCK_COUNT = 4
};

struct block {
    char bytes[BLOCK_BYTES];
    size_t length; // 0 at the end, or after an error
    struct error *error;
};

struct ahead {
    struct stream stream;
    struct stream *source;
    pthread_t thread;
    sem_t empty_blocks, full_blocks;
    atomic_bool is_stopping;
    struct block blocks[BLOCK_COUNT];
    size_t blocks_taken;
    struct str unread; // of the block last taken
    bool has_ended;
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *fill_blocks(void *context) {
    struct ahead *ahead = context;
    for (size_t filled = 0;; filled++) {
        wait_for(&ahead->empty_blocks);
        if (ahead->is_stopping)
            return NULL;
        struct block *block = &ahead->blocks[filled % BLOCK_COUNT];
        block->error = ahead->source->read(ahead->source, block->bytes, BLOCK_BYTES, &block->length);
        block->length = block->error ? 0 : block->length;
        bool is_last = !block->length;
        sem_post(&ahead->full_blocks);
        if (is_last)
            return NULL;
    }
}

static struct error *read_ahead(struct stream *stream, char *into, size_t room, size_t *got) {
    struct ahead *ahead = (struct ahead *)stream;
    *got = 0;
    if (!ahead->unread.length && !ahead->has_ended) {
        if (ahead->blocks_taken)
            sem_post(&ahead->empty_blocks);
        wait_for(&ahead->full_blocks);
        struct block *block = &ahead->blocks[ahead->blocks_taken++ % BLOCK_COUNT];
        ahead->unread = (struct str){block->bytes, block->length};
        ahead->has_ended = !block->length;
        stream->ended_early = ahead->has_ended && ahead->source->ended_early;
        TRY(TAKE(block->error));
    }
    *got = MIN(room, ahead->unread.length);
    memcpy(into, ahead->unread.data, *got);
    ahead->unread = str_skip(ahead->unread, *got);
    return NULL;
}

static void free_ahead(struct stream *stream) {
    struct ahead *ahead = (struct ahead *)stream;
    ahead->is_stopping = true;
    sem_post(&ahead->empty_blocks);
    pthread_join(ahead->thread, NULL);
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        error_free(ahead->blocks[i].error);
    ahead->source->free(ahead->source);
    free(ahead);
}

struct stream *stream_read_ahead(struct stream *source) {
    struct ahead *ahead = xcalloc(1, sizeof(*ahead));
    ahead->stream = (struct stream){read_ahead, free_ahead};
    ahead->source = source;
    sem_init(&ahead->empty_blocks, 0, BLOCK_COUNT);
    sem_init(&ahead->full_blocks, 0, 0);
    if (pthread_create(&ahead->thread, NULL, fill_blocks, ahead) == 0)
        return &ahead->stream;
    free(ahead);
    return source;
}

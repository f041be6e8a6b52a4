// The processes that parse files, so that a hostile or broken file can cost no more than its own tables.
//
// A worker is this same program, started again under another name. It gives up every power (confine.h), then turns
// open files into tables until its socket closes or it has been idle for a while.
#pragma once

#include "object/table.h"

#include <pthread.h>
#include <sys/types.h>

#define WORKER_NAME "wick-parser"

enum table_file {
    FILE_OBJECT,
    FILE_DEBUG,
    FILE_ALT_DEBUG,
    FILE_COUNT,
};

enum {
    MAX_MANGLED_NAME = 1 << 16,
    WORKER_SOCKET = 3,
    WORKER_COUNT = 4
};

// On the socket, a request carries its files as descriptors, and is followed by the name to demangle.
struct table_request {
    uint64_t object_id; // Lets a worker keep DWARF open from one request to the next.
    uint64_t argument;
    uint32_t kind; // enum table_kind
    uint32_t file_count;
    uint64_t name_length;
};

// A reply is this, then a message of that length or, when it is 0, a table.
typedef uint64_t reply_error_length;

struct worker {
    pthread_mutex_t lock;
    int socket; // -1 when it is not running
    pid_t pid;
    uid_t owner; // whose files it has seen
    // These two belong to the pool's lock.
    uid_t next_owner;
    uint64_t last_use;
};

struct worker_pool {
    pthread_mutex_t lock;
    uint64_t clock;
    struct worker workers[WORKER_COUNT];
};

struct table_job {
    struct table_request request;
    int files[FILE_COUNT];
    const char *name;
    uid_t owner; // Of the files. No worker sees two users' files, so that one user cannot spoil another's tables.
};

void worker_pool_init(struct worker_pool *pool);
void worker_pool_free(struct worker_pool *pool);
// Waits for the table, which has passed table_check().
MUST_USE struct error *worker_pool_run(struct worker_pool *pool, const struct table_job *job, struct table *table);

// The worker's side.
_Noreturn void worker_serve(void);

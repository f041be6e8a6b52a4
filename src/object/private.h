// What the files of this module share.
#pragma once

#include "base/map.h"
#include "object/cache.h"
#include "object/download.h"
#include "object/object.h"
#include "object/unwind_table.h"
#include "object/worker.h"

// What the kernel says of a file. Its owner can choose its contents and its mtime, but not its ctime.
struct file_identity {
    uint64_t device, inode, size, owner;
    int64_t modified, changed;
};

struct input_file {
    int fd; // -1 when there is none
    struct file_identity identity;
};

struct lazy_table {
    struct table table;
    bool is_loaded;
    struct error *error;
};

struct object {
    struct object_store *store;
    struct object_info info;
    struct input_file files[FILE_COUNT];
    struct table layout;
    struct facts_record facts;
    bool has_dwarf; // in the object or in its debug file

    // Under the store's lock.
    size_t holders;
    uint64_t released_at;

    pthread_mutex_t lock; // for the rest
    bool asked_debuginfod;
    struct lazy_table tables[TABLE_UNITS + 1];
    struct unwind_table unwind;
    struct map line_tables; // kind and argument -> struct table *
    struct map names;       // a function's address -> its name as shown, in `name_memory`
    struct arena name_memory;
};

struct object_store {
    pthread_mutex_t lock;
    VECTOR(struct object *) objects;
    uint64_t clock;
    struct table_cache cache;
    struct worker_pool workers;
    struct downloads downloads;
};

// Takes over `fd`, if it is a regular file.
bool input_file_adopt(struct input_file *file, int fd);

// A table from the cache or else from a worker. `files` are FILE_COUNT files, of which the kind may need only some.
MUST_USE struct error *store_load_table(struct object_store *store, const struct input_file *files,
                                        struct table_request request, struct table *table);

// One of the object's whole-file tables, which is empty if it could not be made. The caller holds the object's lock.
const struct table *object_table(struct object *object, enum table_kind kind);
// The same for its unwind rows.
const struct unwind_table *object_rows(struct object *object);

// Zeros when the table has none.
struct facts_record layout_facts(const struct table *layout);
void object_describe(struct object *object);

// The function around `address`, as object_function_at() finds it. The caller holds the object's lock.
bool object_locate(struct object *object, uint64_t address, struct object_symbol *function, bool *is_go);

// Writes a frame for each call inlined at `address`, and returns how many. One more frame gets the file and line of
// the function that holds them all.
size_t table_inlined_calls(const struct table *table, uint64_t address, struct object_frame *frames);

// Looks for a separate debug file on this machine and in the target's root.
void object_find_debug_files(struct object *object, int root_fd);
// Asks the servers in $DEBUGINFOD_URLS for what is still missing, once.
void object_fetch_debug_files(struct object *object);

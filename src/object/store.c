// Opens objects, shares them, and loads their tables.
#include "object/private.h"

#include "base/file.h"
#include "base/units.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    KEPT_UNHELD_OBJECTS = 64
};

// A file can change twice within one tick of the clock that stamps it, so a fresh file's identity proves nothing.
static const int64_t settling_time = 2 * SECOND;

struct object_store *object_store_new(void) {
    struct object_store *store = xcalloc(1, sizeof(*store));
    pthread_mutex_init(&store->lock, NULL);
    table_cache_open(&store->cache);
    worker_pool_init(&store->workers);
    return store;
}

static void object_free(struct object *object) {
    for (size_t i = 0; i < FILE_COUNT; i++)
        close_descriptor(&object->files[i].fd);
    for (size_t i = 0; i < ARRAY_SIZE(object->tables); i++) {
        table_free(&object->tables[i].table);
        error_free(object->tables[i].error);
    }
    MAP_FOR_EACH(entry, &object->line_tables) {
        table_free(entry->pointer);
    }
    table_free(&object->layout);
    map_free(&object->line_tables);
    map_free(&object->names);
    arena_free(&object->name_memory);
    free(object);
}

void object_store_free(struct object_store *store) {
    if (!store)
        return;
    VECTOR_FOR_EACH(object, &store->objects) {
        object_free(*object);
    }
    vector_free(&store->objects);
    worker_pool_free(&store->workers);
    table_cache_close(&store->cache);
    free(store);
}

static bool identify(int fd, struct file_identity *identity) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *identity = (struct file_identity){
        .device = status.st_dev,
        .inode = status.st_ino,
        .size = (uint64_t)status.st_size,
        .owner = status.st_uid,
        .modified = (int64_t)((uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec),
        .changed = (int64_t)((uint64_t)status.st_ctim.tv_sec * SECOND + (uint64_t)status.st_ctim.tv_nsec),
    };
    return true;
}

bool input_file_adopt(struct input_file *file, int fd) {
    bool is_regular = identify(fd, &file->identity);
    if (!is_regular)
        close_descriptor(&fd);
    file->fd = is_regular ? fd : -1;
    return is_regular;
}

static uint32_t files_needed(enum table_kind kind) {
    return kind == TABLE_LAYOUT || kind == TABLE_EXPORTS || kind == TABLE_GO_LINES ? 1 : FILE_COUNT;
}

struct error *store_load_table(struct object_store *store, const struct input_file *files, struct table_request request,
                               struct table *table) {
    struct {
        char release[16];
        uint64_t version, kind, argument;
        struct file_identity files[FILE_COUNT];
    } subject = {.release = WICK_VERSION, .version = TABLE_VERSION, .kind = request.kind, .argument = request.argument};
    struct table_job job = {.request = request};
    bool is_settled = true;
    for (size_t i = 0; i < files_needed(request.kind) && files[i].fd >= 0; i++) {
        job.files[job.request.file_count++] = files[i].fd;
        job.owner = job.owner ? job.owner : (uid_t)files[i].identity.owner;
        subject.files[i] = files[i].identity;
        is_settled &= files[i].identity.changed < clock_ns(CLOCK_REALTIME) - settling_time;
    }

    struct hash128 key = hash128_bytes(&subject, sizeof(subject));
    if (table_cache_load(&store->cache, key, table))
        return NULL;
    TRY(worker_pool_run(&store->workers, &job, table));
    if (!is_settled)
        return NULL;
    table_cache_save(&store->cache, key, (struct str){(const char *)table->header, table->size});
    // Of a mapped file, only the pages in use take memory.
    struct table saved;
    if (table_cache_load(&store->cache, key, &saved)) {
        table_free(table);
        *table = saved;
    }
    return NULL;
}

const struct table *object_table(struct object *object, enum table_kind kind) {
    struct lazy_table *lazy = &object->tables[kind];
    if (!lazy->is_loaded) {
        struct table_request request = {.object_id = object->info.id, .kind = kind};
        lazy->error = store_load_table(object->store, object->files, request, &lazy->table);
        lazy->is_loaded = true;
    }
    return &lazy->table;
}

const struct unwind_table *object_rows(struct object *object) {
    const struct table *loaded = object_table(object, TABLE_UNWIND);
    size_t count;
    const uint64_t *base = TABLE_ARRAY(loaded, UNWIND_BASE, uint64_t, &count);
    if (base && !object->unwind.rows) {
        object->unwind.base = *base;
        object->unwind.rows = TABLE_ARRAY(loaded, UNWIND_ROWS, struct unwind_row, &object->unwind.row_count);
    }
    return &object->unwind;
}

struct error *object_unwind_table(struct object *object, const struct unwind_table **table) {
    pthread_mutex_lock(&object->lock);
    *table = object_rows(object);
    const struct error *error = object->tables[TABLE_UNWIND].error;
    pthread_mutex_unlock(&object->lock);
    return error ? error_new("%s: %s", object->info.path, error->message) : NULL;
}

// The caller holds the store's lock.
static struct object *find(struct object_store *store, const struct file_identity *identity) {
    VECTOR_FOR_EACH(object, &store->objects) {
        if (memcmp(&(*object)->files[FILE_OBJECT].identity, identity, sizeof(*identity)) == 0) {
            (*object)->holders++;
            return *object;
        }
    }
    return NULL;
}

static struct error *create(struct object_store *store, const struct object_source *source,
                            const struct file_identity *identity, struct object **result) {
    int fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(errno, "cannot keep it open");
    struct object *object = xcalloc(1, sizeof(*object));
    object->store = store;
    object->holders = 1;
    pthread_mutex_init(&object->lock, NULL);
    object->files[FILE_OBJECT] = (struct input_file){fd, *identity};
    object->files[FILE_DEBUG].fd = object->files[FILE_ALT_DEBUG].fd = -1;
    object->info.id = ++store->clock;
    object->info.path = arena_copy(&object->name_memory, str_from(source->path)).data;

    struct table_request request = {.kind = TABLE_LAYOUT};
    struct error *error = store_load_table(store, object->files, request, &object->layout);
    if (error) {
        object_free(object);
        return error;
    }
    object_describe(object);
    object_find_debug_files(object, source->root_fd);
    vector_push(&store->objects, object);
    *result = object;
    return NULL;
}

static struct error *open_as(struct object_store *store, const struct object_source *source,
                             const struct file_identity *identity, struct object **object) {
    pthread_mutex_lock(&store->lock);
    *object = find(store, identity);
    struct error *error = *object ? NULL : create(store, source, identity, object);
    pthread_mutex_unlock(&store->lock);
    return error_wrap(error, "%s", source->path);
}

struct error *object_open(struct object_store *store, const struct object_source *source, struct object **object) {
    struct file_identity identity;
    *object = NULL;
    if (!identify(source->fd, &identity))
        return error_new("%s: not a regular file", source->path);
    return open_as(store, source, &identity, object);
}

struct error *object_open_vdso(struct object_store *store, struct object **object) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    *object = NULL;
    if (!header)
        return error_new("this kernel has no vDSO");
    // The kernel maps the whole file, which its section headers end.
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    AUTO_CLOSE int copy = memfd_create("vdso", MFD_CLOEXEC);
    int failure = copy < 0 ? errno : write_fully(copy, header, size);
    if (failure)
        return error_errno(failure, "cannot copy the vDSO");
    struct file_identity identity = {.inode = hash_bytes(header, size), .size = size};
    return open_as(store, &(struct object_source){copy, "[vdso]", -1}, &identity, object);
}

struct object *object_hold(struct object *object) {
    pthread_mutex_lock(&object->store->lock);
    object->holders++;
    pthread_mutex_unlock(&object->store->lock);
    return object;
}

static void drop_oldest_unheld(struct object_store *store) {
    struct object **oldest = NULL;
    size_t unheld = 0;
    VECTOR_FOR_EACH(object, &store->objects) {
        if ((*object)->holders)
            continue;
        unheld++;
        if (!oldest || (*object)->released_at < (*oldest)->released_at)
            oldest = object;
    }
    if (oldest && unheld > KEPT_UNHELD_OBJECTS) {
        object_free(*oldest);
        *oldest = vector_pop(&store->objects);
    }
}

void object_release(struct object *object) {
    if (!object)
        return;
    struct object_store *store = object->store;
    pthread_mutex_lock(&store->lock);
    if (--object->holders == 0) {
        object->released_at = ++store->clock;
        drop_oldest_unheld(store);
    }
    pthread_mutex_unlock(&store->lock);
}

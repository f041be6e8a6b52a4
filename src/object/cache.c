#include "object/cache.h"

#include "base/file.h"
#include "base/units.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    KEY_DIGITS = 32,
    NAME_SIZE = 64,
    DEFAULT_LIMIT = 512 << 20,
    BLOCK_SIZE = 4096
};

static const char name_prefix[] = "table-";

static char *cache_parent(void) {
    const char *configured = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    // Under sudo, HOME may still be that of the caller, who could then swap root's tables.
    if (geteuid() == 0)
        return xstrdup("/var/cache");
    if (configured && configured[0] == '/')
        return xstrdup(configured);
    return home && home[0] == '/' ? xasprintf("%s/.cache", home) : NULL;
}

static char *cache_path(void) {
    const char *chosen = secure_getenv("WICK_CACHE_DIR");
    if (chosen)
        return chosen[0] ? xstrdup(chosen) : NULL;
    AUTO_FREE char *parent = cache_parent();
    if (!parent)
        return NULL;
    mkdir(parent, geteuid() == 0 ? 0755 : 0700);
    return xasprintf("%s/wick", parent);
}

static bool is_ours_alone(const struct stat *status) {
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

void table_cache_open(struct table_cache *cache) {
    *cache = (struct table_cache){.directory = -1, .limit = DEFAULT_LIMIT};
    const char *limit = secure_getenv("WICK_CACHE_SIZE");
    if (limit)
        error_free(parse_size(limit, &cache->limit));
    AUTO_FREE char *path = cache_path();
    if (!path)
        return;
    mkdir(path, 0700);
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (directory >= 0 && fstat(directory, &status) == 0 && is_ours_alone(&status))
        cache->directory = TAKE_FD(directory);
}

static void name_of(struct hash128 key, char name[NAME_SIZE]) {
    snprintf(name, NAME_SIZE, "%s%016" PRIx64 "%016" PRIx64, name_prefix, key.high, key.low);
}

struct cached_file {
    char name[NAME_SIZE];
    int64_t used;
    uint64_t size;
};

static int newest_first(const void *left, const void *right) {
    return COMPARE(((const struct cached_file *)right)->used, ((const struct cached_file *)left)->used);
}

static void trim(struct table_cache *cache) {
    cache->added = 0;
    AUTO_CLOSE int descriptor = openat(cache->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!listing)
        return;
    descriptor = -1;
    AUTO_VECTOR VECTOR(struct cached_file) files = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct str name = str_from(entry->d_name);
        struct stat status;
        if (!str_starts_with(name, name_prefix) || name.length < KEY_DIGITS || name.length >= NAME_SIZE ||
            fstatat(cache->directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        struct cached_file file = {.used = status.st_mtime, .size = MAX((uint64_t)status.st_size, BLOCK_SIZE)};
        memcpy(file.name, name.data, name.length);
        vector_push(&files, file);
    }
    closedir(listing);

    vector_sort(&files, newest_first);
    uint64_t total = 0;
    VECTOR_FOR_EACH(file, &files) {
        if (total + file->size <= cache->limit)
            total += file->size;
        else
            unlinkat(cache->directory, file->name, 0);
    }
}

void table_cache_close(struct table_cache *cache) {
    if (cache->directory < 0)
        return;
    if (cache->added)
        trim(cache);
    close(cache->directory);
    cache->directory = -1;
}

bool table_cache_load(const struct table_cache *cache, struct hash128 key, struct table *table) {
    if (cache->directory < 0)
        return false;
    char name[NAME_SIZE];
    name_of(key, name);
    AUTO_CLOSE int file = openat(cache->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !is_ours_alone(&status))
        return false;
    struct table mapped = {.size = (size_t)status.st_size};
    mapped.header = mmap(NULL, mapped.size, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapped.header == MAP_FAILED)
        return false;
    if (!table_check(mapped.header, mapped.size)) {
        table_free(&mapped);
        return false;
    }
    if (time(NULL) - status.st_mtime > HOUR / SECOND)
        futimens(file, NULL);
    *table = mapped;
    return true;
}

// A write past this limit would raise SIGXFSZ.
static bool within_file_size_limit(size_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void table_cache_save(struct table_cache *cache, struct hash128 key, struct str bytes) {
    if (cache->directory < 0 || bytes.length > cache->limit / 2 || !within_file_size_limit(bytes.length))
        return;
    char name[NAME_SIZE];
    name_of(key, name);
    AUTO_FREE char *temporary = xasprintf("%s.%d", name, gettid());
    AUTO_CLOSE int file = openat(cache->directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    if (write_fully(file, bytes.data, bytes.length) != 0 ||
        renameat(cache->directory, temporary, cache->directory, name) != 0) {
        unlinkat(cache->directory, temporary, 0);
        return;
    }
    cache->added += MAX(bytes.length, BLOCK_SIZE);
    if (cache->added > cache->limit / 8)
        trim(cache);
}

// Stands in front of the program's allocator, whichever that is. C++'s `new` and Rust's allocator end up here too.
#include "inject/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's own are reserved names.

static void *first_malloc(size_t size);
static void first_free(void *address);

static struct {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
} next = {first_malloc, first_free};

// An old glibc's dlsym() allocates, and copes when that fails. No second thread can start before the first allocation.
static bool find_allocator(void) {
    static volatile bool is_searching;
    if (is_searching)
        return false;
    is_searching = true;
    next.free = dlsym(RTLD_NEXT, "free");
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    next.memalign = dlsym(RTLD_NEXT, "memalign");
    next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    is_searching = false;
    return true;
}

static bool has_allocator(void) {
    return __builtin_expect(next.calloc != NULL, 1) || find_allocator();
}

static void *first_malloc(size_t size) {
    return find_allocator() ? next.malloc(size) : NULL;
}

static void first_free(void *address) {
    if (find_allocator())
        next.free(address);
}

// Apart, so that the usual path needs no frame.
__attribute__((noinline)) static void *sampled_malloc(size_t size) {
    sampler_pause();
    void *address = next.malloc(size);
    sampler_take(size, address, NULL);
    return address;
}

INJECT_EXPORT void *malloc(size_t size) {
    return sampler_is_due(size) ? sampled_malloc(size) : next.malloc(size);
}

#if FOLLOWS_FREES
__attribute__((noinline)) static void followed_free(void *address) {
    sampler_forget_slowly((uintptr_t)address);
    next.free(address);
}

INJECT_EXPORT void free(void *address) {
    if (sampler_may_be_live((uintptr_t)address))
        followed_free(address);
    else
        next.free(address);
}
#endif

// The rest are paused, because musl builds them from one another.
INJECT_EXPORT void *calloc(size_t number, size_t size) {
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, has_allocator() ? next.calloc(number, size) : NULL, number * size);
}

INJECT_EXPORT void *realloc(void *address, size_t size) {
    sampler_forget((uintptr_t)address);
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, has_allocator() ? next.realloc(address, size) : NULL, size);
}

INJECT_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, has_allocator() ? next.aligned_alloc(alignment, size) : NULL, size);
}

INJECT_EXPORT void *memalign(size_t alignment, size_t size) {
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, has_allocator() ? next.memalign(alignment, size) : NULL, size);
}

INJECT_EXPORT int posix_memalign(void **address, size_t alignment, size_t size) {
    int64_t countdown = sampler_pause();
    int failure = has_allocator() ? next.posix_memalign(address, alignment, size) : ENOMEM;
    sampler_count(countdown, failure ? NULL : *address, size);
    return failure;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

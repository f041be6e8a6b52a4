#include "base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

struct error *shared_library_load(const char *file, const char *const *names, size_t count, void *table) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_new("cannot load %s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return error_new("%s is too old: it has no %s", file, names[i]);
        memcpy((char *)table + i * sizeof(function), (const void *)&function, sizeof(function));
    }
    return NULL;
}

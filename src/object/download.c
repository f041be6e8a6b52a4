#include "object/download.h"

#include "base/shared_library.h"
#include "base/terminal.h"
#include "base/units.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <stdlib.h>

// libdebuginfod brings libcurl and its many libraries with it, so it is loaded only for those who want it.
#define FUNCTIONS(X) X(debuginfod_begin) X(debuginfod_set_progressfn) X(debuginfod_find_debuginfo) X(debuginfod_end)

static const int64_t patience = 10 * SECOND;

static _Thread_local int64_t deadline;

static int is_overdue(debuginfod_client *client, long done, long total) {
    (void)client, (void)done, (void)total;
    return clock_ns(CLOCK_MONOTONIC) > deadline;
}

int debuginfod_fetch(struct downloads *downloads, const char *build_id, const char *file_name) {
    static const char *const names[] = {FUNCTIONS(LIBRARY_NAME)};
    struct {
        FUNCTIONS(LIBRARY_POINTER)
    } library;
    if (downloads->has_given_up)
        return -1;
    struct error *error = shared_library_load("libdebuginfod.so.1", names, ARRAY_SIZE(names), &library);
    downloads->has_given_up = error != NULL;
    debuginfod_client *client = error ? NULL : library.debuginfod_begin();
    log_error_as_warning(error_wrap(error, "DEBUGINFOD_URLS is ignored"));
    if (!client)
        return -1;

    deadline = getenv("DEBUGINFOD_MAXTIME") ? INT64_MAX : clock_ns(CLOCK_MONOTONIC) + patience;
    library.debuginfod_set_progressfn(client, is_overdue);
    int fd = library.debuginfod_find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);
    library.debuginfod_end(client);
    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        return fd;
    }
    if (is_overdue(NULL, 0, 0)) {
        downloads->has_given_up = true;
        log_warning("debuginfod is too slow to wait for while recording, so %s and later files go without; fetch it "
                    "beforehand with `debuginfod-find debuginfo %s`, or set DEBUGINFOD_MAXTIME",
                    file_name, build_id);
    }
    return -1;
}

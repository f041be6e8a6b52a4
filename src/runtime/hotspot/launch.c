#include "runtime/hotspot/launch.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    BLOCK_SIZE = 128 << 10,
    OVERLAP = 64,
};

bool jvm_version_is_known(uint64_t version) {
    return version == 11 || version == 17 || version == 21 || version == 25;
}

// The version of the HotSpot that `program` starts, or 0. Not every JDK has a `release` file, but every libjvm holds
// the line that `java -Xinternalversion` prints: "OpenJDK 64-Bit Server VM (17.0.15+6) for linux-amd64".
static uint32_t launcher_version(const char *program) {
    AUTO_FREE char *path = program ? realpath(program, NULL) : NULL;
    struct str home = str_from(path);
    if (!str_take_suffix(&home, "/bin/java"))
        return 0;
    AUTO_FREE char *library_path = xasprintf("%.*s/lib/server/libjvm.so", STR_ARG(home));
    AUTO_CLOSE int library = open(library_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_FREE char *block = xmalloc(BLOCK_SIZE);
    ssize_t size = 0;
    for (off_t offset = 0; (size = pread(library, block, BLOCK_SIZE, offset)) > 0; offset += BLOCK_SIZE - OVERLAP) {
        struct str text = {block, (size_t)size};
        text = str_skip(text, str_find(text, "Server VM ("));
        uint64_t version = 0;
        if (str_take_prefix(&text, "Server VM (") && text.length > 2 && str_to_u64(str_head(text, 2), &version))
            return (uint32_t)version;
    }
    return 0;
}

// A file and not a pipe, so that the JVM never waits for wick, nor notices if it dies.
static struct error *add_log(struct jvm_log *log, struct launch_plan *plan) {
    AUTO_FREE char *path = NULL;
    TRY(launch_plan_add_file(plan, "jvm.log", "", 0, &path));
    log->descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (log->descriptor < 0 || fchown(log->descriptor, plan->uid, plan->gid) != 0 || fchmod(log->descriptor, 0600) != 0)
        return error_errno(errno, "cannot make the JVM's log %s", path);
    AUTO_FREE char *option = jvm_log_option(log->version, path);
    launch_plan_insert_argument(plan, 1, option);
    return NULL;
}

struct error *jvm_prepare_launch(struct runtime_recording *recording, struct launch_plan *plan) {
    uint32_t version = launcher_version(plan->program);
    if (!jvm_version_is_known(version))
        return NULL;
    struct jvm_launch *launch = xcalloc(1, sizeof *launch);
    launch->log = (struct jvm_log){.descriptor = -1, .version = version};
    recording->shared = launch;
    launch_plan_insert_argument(plan, 1, "-XX:+UnlockDiagnosticVMOptions");
    launch_plan_insert_argument(plan, 2, "-XX:+DebugNonSafepoints");
    return recording->wants_events && !recording->has_probes ? add_log(&launch->log, plan) : NULL;
}

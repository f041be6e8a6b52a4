// Asks a Node.js that wick starts for what cannot be seen from outside it.
#include "base/embedded.h"
#include "base/units.h"
#include "runtime/v8/folder.h"

#include <inttypes.h>
#include <sys/resource.h>

static bool is_node(const char *program) {
    struct str name = str_basename(str_from(program));
    return str_is(name, "node") || str_is(name, "nodejs");
}

// Whether any option starts like one of `starts`. A script's own arguments count too, which errs on the safe side.
static bool has_option(const struct launch_plan *plan, const char *const *starts) {
    struct str inherited = str_from(launch_plan_getenv(plan, "NODE_OPTIONS"));
    for (; *starts; starts++) {
        for (size_t i = 1; i < plan->argument_count; i++) {
            if (str_starts_with(str_from(plan->arguments[i]), *starts))
                return true;
        }
        if (str_contains(inherited, *starts))
            return true;
    }
    return false;
}

static bool limits_permissions(const struct launch_plan *plan) {
    return has_option(plan,
                      (const char *[]){"--permission", "--experimental-permission", "--experimental-policy", NULL});
}

// Any command may start Node.js, so the helper is passed in the environment.
static struct error *ask_for_allocations(struct runtime_recording *recording, struct launch_plan *plan) {
    bool wants_all = kinds_have(recording->kinds, KIND_ALLOC);
    if (limits_permissions(plan)) {
        runtime_warn(recording,
                     "JavaScript's allocations are left out: Node.js's permission model forbids sampling them");
        return NULL;
    }
    struct v8_folder *folder;
    TRY(v8_folder_open(recording, plan, &folder));
    int64_t end_ms = recording->duration_ns ? (clock_ns(CLOCK_MONOTONIC) + recording->duration_ns) / MILLISECOND : 0;
    AUTO_FREE char *settings =
        xasprintf("{\"recorder\": %d, \"period\": %" PRIu64 ", \"collected\": %s, \"endMs\": %" PRId64 "}\n", getpid(),
                  recording->alloc_period, wants_all ? "true" : "false", end_ms);
    TRY(v8_folder_add_file(folder, "settings.json", str_from(settings), 0644));
    TRY(v8_folder_add_file(folder, "allocations.cjs", EMBEDDED_FILE(v8_allocations), 0644));
    AUTO_FREE char *option = xasprintf("--require \"%s/allocations.cjs\"", folder->path);
    launch_plan_prepend_env(plan, "NODE_OPTIONS", option, ' ');
    folder->is_inherited = true;
    return NULL;
}

static void add_option(struct launch_plan *plan, const char *start, const struct v8_folder *folder, const char *file) {
    AUTO_FREE char *option = xasprintf("%s=%s/%s", start, folder->path, file);
    launch_plan_insert_argument(plan, 1, option);
}

// Up to Node.js 24, --log-deopt also prints. V8 can send that to a regular file instead, but it opens the file each
// time and aborts if it cannot, so the program must be unlikely to run out of descriptors.
static struct error *ask_for_deopts(struct v8_folder *folder, struct launch_plan *plan) {
    const rlim_t ample_descriptors = 4096;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max < ample_descriptors)
        return NULL;
    TRY(v8_folder_add_file(folder, "unread.txt", STR(""), 0622));
    add_option(plan, "--redirect-code-traces-to", folder, "unread.txt");
    launch_plan_insert_argument(plan, 1, "--redirect-code-traces");
    launch_plan_insert_argument(plan, 1, "--log-deopt");
    return NULL;
}

// NODE_OPTIONS does not take V8's options, so this works only if the command is Node.js itself.
static struct error *ask_for_events(struct runtime_recording *recording, struct launch_plan *plan) {
    static const char *const own_logs[] = {"--prof",           "--log",           "--no-log",
                                           "--trace",          "--print-",        "--redirect-code",
                                           "--build-snapshot", "--snapshot-blob", NULL};
    if (!is_node(plan->program) || limits_permissions(plan) || has_option(plan, own_logs))
        return NULL;
    struct v8_folder *folder;
    TRY(v8_folder_open(recording, plan, &folder));
    // Each option goes before those added earlier, so this one is the last.
    TRY(v8_folder_add_file(folder, "wick-hide-options.cjs", EMBEDDED_FILE(v8_hide_options), 0644));
    add_option(plan, "--require", folder, "wick-hide-options.cjs");
    add_option(plan, "--logfile", folder, "code.log");
    launch_plan_insert_argument(plan, 1, "--log-function-events");
    add_option(plan, "--trace-event-file-pattern", folder, "${rotation}-${pid}-trace.json");
    launch_plan_insert_argument(plan, 1, "--trace-event-categories=devtools.timeline");
    folder->awaits_trace = true;
    return ask_for_deopts(folder, plan);
}

struct error *v8_prepare_launch(struct runtime_recording *recording, struct launch_plan *plan) {
    if (kinds_have(recording->kinds, KIND_ALLOC) || kinds_have(recording->kinds, KIND_HEAP))
        TRY(ask_for_allocations(recording, plan));
    // The logs cannot be turned off again, so a program that is meant to run on is not asked for them.
    bool needs_logs = recording->wants_events && !recording->has_probes && recording->duration_ns == 0;
    return needs_logs ? ask_for_events(recording, plan) : NULL;
}

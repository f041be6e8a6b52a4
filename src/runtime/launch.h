// The command that wick is about to start, while runtimes may still adjust it. All strings are copied.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

struct launch_plan {
    char **arguments; // ends with NULL
    size_t argument_count;
    char **environment; // ends with NULL
    size_t environment_count;
    char *program; // the file that arguments[0] stands for, or NULL if there is none
    uid_t uid;     // whom it will run as
    gid_t gid;
    char *scratch; // see launch_plan_scratch()
    int scratch_fd;
};

// Starts from wick's own environment and user.
void launch_plan_init(struct launch_plan *plan, char *const *arguments);

// Also removes the scratch folder and the files in it.
void launch_plan_free(struct launch_plan *plan);

const char *launch_plan_getenv(const struct launch_plan *plan, const char *name);
void launch_plan_setenv(struct launch_plan *plan, const char *name, const char *value);

// Puts `value` before whatever the variable holds, with `separator` between: the user's own options come last and win.
void launch_plan_prepend_env(struct launch_plan *plan, const char *name, const char *value, char separator);

void launch_plan_insert_argument(struct launch_plan *plan, size_t index, const char *argument);

// A private folder, made on first use, that the command's user can read and write: for pipes, logs and helper
// libraries. It lasts until the recording is over.
MUST_USE struct error *launch_plan_scratch(struct launch_plan *plan, const char **path);

// Writes a file such as an embedded library into that folder. The caller frees `path`.
MUST_USE struct error *launch_plan_add_file(struct launch_plan *plan, const char *name, const void *bytes, size_t size,
                                            char **path);

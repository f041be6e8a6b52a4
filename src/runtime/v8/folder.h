// The folder that a launched Node.js reads its helper from and writes its logs to.
//
// Node.js fails if such a file goes missing, so unlike the launch plan's scratch folder this one outlives the recording
// when a process that uses it, or may come to, does.
#pragma once

#include "base/vector.h"
#include "runtime/runtime.h"

struct v8_folder {
    char *path;
    int descriptor;
    uid_t uid;
    struct map files;    // being read, by inode
    VECTOR(pid_t) users; // every Node.js process that was launched
    bool is_inherited;   // NODE_OPTIONS names it, so any of the command's processes may yet start a user
    bool awaits_trace;   // collections were asked for, and no trace of them has appeared
};

// The recording's folder, made on first use.
MUST_USE struct error *v8_folder_open(struct runtime_recording *recording, const struct launch_plan *plan,
                                      struct v8_folder **folder);
MUST_USE struct error *v8_folder_add_file(const struct v8_folder *folder, const char *name, struct str contents,
                                          mode_t mode);

// The hooks of `struct runtime`.
MUST_USE struct error *v8_prepare_launch(struct runtime_recording *recording, struct launch_plan *plan);
void v8_folder_poll(struct runtime_recording *recording);
void v8_folder_close(struct runtime_recording *recording);

// Private files in a folder that is held by descriptor. No link is followed, since root may be writing into a folder
// that belongs to the user who called sudo.
#pragma once

#include "base/str.h"

// These return a descriptor, or -1 with errno set.

// Opens the folder, making it and its parents if need be. `name` is relative to `parent`, as for openat().
int private_folder_open(int parent, const char *name);
// A new, empty file to append to, in place of any that has the name.
int private_file_create(int folder, const char *name);

// Makes the file appear under its name, whole and on the disk, or not at all. Returns 0 or an errno.
int private_file_put(int folder, const char *name, struct str contents);
// Removes what a private_file_put() that was killed left behind.
void private_file_sweep(int folder);

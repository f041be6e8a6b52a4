#include "store/ring_files.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define UNFINISHED_NAME ".unfinished"

static void make_parents(int parent, const char *name) {
    AUTO_FREE char *path = xstrdup(name);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdirat(parent, path, 0777);
        *slash = '/';
    }
}

int private_folder_open(int parent, const char *name) {
    make_parents(parent, name);
    bool is_new = mkdirat(parent, name, 0700) == 0;
    if (!is_new && errno != EEXIST)
        return -1;
    // Only the path that the user gave may be a link, as systemd's state directories are.
    int no_links = is_new || parent != AT_FDCWD ? O_NOFOLLOW : 0;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | no_links);
    if (folder >= 0 && is_new)
        give_to_sudo_caller(folder);
    return folder;
}

int private_file_create(int folder, const char *name) {
    unlinkat(folder, name, 0);
    int file = openat(folder, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        give_to_sudo_caller(file);
    return file;
}

int private_file_put(int folder, const char *name, struct str contents) {
    AUTO_CLOSE int file = private_file_create(folder, UNFINISHED_NAME);
    int failure = file < 0 ? errno : write_fully(file, contents.data, contents.length);
    if (!failure && (fdatasync(file) != 0 || renameat(folder, UNFINISHED_NAME, folder, name) != 0))
        failure = errno;
    if (failure)
        private_file_sweep(folder);
    return failure;
}

void private_file_sweep(int folder) {
    unlinkat(folder, UNFINISHED_NAME, 0);
}

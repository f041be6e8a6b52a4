#include "target/cgroup.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

enum {
    LARGEST_LIST = 64 << 20
};

struct error *cgroup_open(const char *path, int *descriptor) {
    const char *const prefixes[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"};
    int failure = ENOENT;
    bool is_other_folder = false;
    for (size_t i = 0; i < ARRAY_SIZE(prefixes) && *path; i++) {
        AUTO_FREE char *whole = xasprintf("%s%s", prefixes[i], path);
        AUTO_CLOSE int folder = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs filesystem;
        if (folder < 0) {
            failure = errno == ENOENT ? failure : errno;
        } else if (fstatfs(folder, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC) {
            *descriptor = TAKE_FD(folder);
            return NULL;
        } else {
            is_other_folder = true;
        }
    }
    struct error *error = is_other_folder ? error_new("%s is not a cgroup of the unified (v2) hierarchy", path)
                                          : error_errno(failure, "cannot open cgroup %s", path);
    return error_advise(error, "the line of /proc/PID/cgroup that starts with 0:: gives a process's cgroup");
}

static void list_members(int folder, pid_vector *pids) {
    AUTO_CLOSE int file = openat(folder, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    if (file >= 0)
        error_free(read_descriptor(file, LARGEST_LIST, &text));
    for (struct str rest = buffer_str(&text); rest.length;) {
        uint64_t pid = 0; // which is also how a process of another PID namespace is listed
        if (str_to_u64(str_take_until(&rest, '\n'), &pid) && pid != 0)
            vector_push(pids, (pid_t)pid);
    }
}

void cgroup_list_processes(int descriptor, pid_vector *pids) {
    AUTO_VECTOR VECTOR(char *) pending = {0};
    vector_push(&pending, xstrdup("."));
    while (pending.count) {
        AUTO_FREE char *path = vector_pop(&pending);
        AUTO_CLOSE int opened = openat(descriptor, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        DIR *folder = opened < 0 ? NULL : fdopendir(opened);
        if (!folder)
            continue;
        list_members(TAKE_FD(opened), pids);
        for (const struct dirent *entry; (entry = readdir(folder));) {
            if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                vector_push(&pending, xasprintf("%s/%s", path, entry->d_name));
        }
        closedir(folder);
    }
}

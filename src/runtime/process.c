#include "runtime/process.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    SMALLEST_PAGE = 4096
};

const struct mapping *process_find_mapping(const struct process *process, uint64_t address) {
    size_t low = 0;
    size_t high = process->mapping_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct mapping *mapping = &process->mappings[middle];
        if (address < mapping->start)
            high = middle;
        else if (address >= mapping->end)
            low = middle + 1;
        else
            return mapping;
    }
    return NULL;
}

static ssize_t read_through(pid_t tid, uint64_t address, void *buffer, size_t size) {
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

// A thread that has exited has no address space, and the kernel says ESRCH for it.
static bool has_memory(pid_t tid) {
    char byte;
    return read_through(tid, 0, &byte, 1) >= 0 || errno != ESRCH;
}

pid_t process_live_thread(const struct process *process) {
    if (process->live_tid > 0 && has_memory(process->live_tid))
        return process->live_tid;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    DIR *threads = opendir(path);
    if (!threads)
        return 0;
    pid_t found = 0;
    for (const struct dirent *entry; !found && (entry = readdir(threads));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && has_memory(tid))
            found = tid;
    }
    closedir(threads);
    return found;
}

bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size) {
    if (process->read_override)
        return process->read_override(process, address, buffer, size);
    if (process->exited)
        return false;
    ssize_t length = read_through(process->live_tid, address, buffer, size);
    if (length < 0 && errno == ESRCH) {
        pid_t tid = process_live_thread(process);
        length = tid ? read_through(tid, address, buffer, size) : -1;
    }
    return length == (ssize_t)size;
}

bool process_read_string(const struct process *process, uint64_t address, char *buffer, size_t size) {
    size_t length = 0;
    while (length + 1 < size) {
        size_t to_page_end = SMALLEST_PAGE - (address + length) % SMALLEST_PAGE;
        size_t piece = MIN(to_page_end, size - 1 - length);
        if (!process_read(process, address + length, buffer + length, piece))
            break;
        if (memchr(buffer + length, '\0', piece))
            return true;
        length += piece;
    }
    if (size > 0)
        buffer[length] = '\0';
    return length > 0;
}

// Where openat2 is missing or filtered, the only way to stay below the root is to follow no link at all.
static int locate_without_links(int root, const char *path) {
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int place = fcntl(root, F_DUPFD_CLOEXEC, 0);
    char *rest = NULL;
    for (const char *part = strtok_r(copy, "/", &rest); part && place >= 0; part = strtok_r(NULL, "/", &rest)) {
        AUTO_CLOSE int parent = TAKE_FD(place);
        errno = EXDEV;
        if (strcmp(part, "..") != 0)
            place = openat(parent, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return TAKE_FD(place);
}

// An O_PATH descriptor: merely opening a device or a FIFO can block or have effects.
static int locate(const struct process *process, const char *path, uint64_t resolve) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve};
    int place = (int)syscall(SYS_openat2, process->root_fd, path, &how, sizeof how);
    if (place < 0 && (errno == ENOSYS || errno == EPERM))
        return locate_without_links(process->root_fd, path);
    return place;
}

int process_open_file(const struct process *process, const char *path) {
    AUTO_CLOSE int place = locate(process, path, 0);
    return reopen_regular_file(place);
}

int process_open_own_file(const struct process *process, const char *path) {
    AUTO_CLOSE int place = locate(process, path, RESOLVE_NO_SYMLINKS);
    struct stat status;
    if (place < 0 || fstat(place, &status) != 0)
        return -1;
    if (status.st_uid != process->uid) {
        errno = EACCES;
        return -1;
    }
    return reopen_regular_file(place);
}

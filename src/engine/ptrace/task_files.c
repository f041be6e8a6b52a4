#include "engine/ptrace/task_files.h"

#include "base/file.h"
#include "base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum {
    PATH_SIZE = 96,
    MAX_LIST_SIZE = 16 << 20,
    // Fields of /proc/PID/stat, as proc(5) numbers them.
    STAT_STATE = 3,
    STAT_START_CODE = 26,
};

PRINTF_LIKE(1, 2) static int open_path(const char *format, ...) {
    char path[PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_text(int descriptor, char *text, size_t size) {
    ssize_t length = descriptor < 0 ? -1 : pread(descriptor, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool read_task_text(const struct task_files *files, int kept, const char *name, char *text, size_t size) {
    if (kept >= 0)
        return read_text(kept, text, size);
    AUTO_CLOSE int descriptor = open_path("/proc/%d/task/%d/%s", files->pid, files->tid, name);
    return read_text(descriptor, text, size);
}

// Half of the descriptors are left for the rest of wick.
static int open_to_keep(pid_t pid, pid_t tid, const char *name) {
    AUTO_CLOSE int descriptor = open_path("/proc/%d/task/%d/%s", pid, tid, name);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)descriptor >= limit.rlim_cur / 2)
        return -1;
    return TAKE_FD(descriptor);
}

void task_files_open(struct task_files *files, pid_t pid, pid_t tid) {
    *files = (struct task_files){pid, tid, open_to_keep(pid, tid, "schedstat"), open_to_keep(pid, tid, "stat")};
}

void task_files_close(struct task_files *files) {
    close_descriptor(&files->schedstat);
    close_descriptor(&files->stat);
    files->schedstat = files->stat = -1;
}

bool task_read_schedule(const struct task_files *files, struct task_schedule *schedule) {
    char text[96];
    if (!read_task_text(files, files->schedstat, "schedstat", text, sizeof text))
        return false;
    char *at = text;
    schedule->cpu_ns = strtoull(at, &at, 10);
    schedule->queued_ns = strtoull(at, &at, 10);
    schedule->turns = strtoull(at, &at, 10);
    return true;
}

bool task_read_status(const struct task_files *files, struct task_status *status) {
    char text[1024];
    if (!read_task_text(files, files->stat, "stat", text, sizeof text))
        return false;
    // The name may hold anything, brackets included.
    const char *name = strchr(text, '(');
    char *at = strrchr(text, ')');
    if (!name || !at || at < name || at[1] != ' ')
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(at - name - 1), name + 1);
    at += 2;
    status->state = *at;
    for (int field = STAT_STATE; at && field < STAT_START_CODE; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return false;
    uint64_t code_start = strtoull(at, &at, 10);
    uint64_t code_end = strtoull(at, &at, 10);
    uint64_t stack_start = strtoull(at, &at, 10);
    bool is_loaded = code_start > 1 && code_end > 1 && stack_start != 0;
    status->image = is_loaded ? hash_combine(hash_combine(code_start, code_end), stack_start) : 0;
    return true;
}

// The file says "running", "-1 SP PC" or "NUMBER ARGUMENTS... SP PC".
bool task_read_blockage(const struct task_files *files, struct task_blockage *blockage) {
    char text[256];
    if (!read_task_text(files, -1, "syscall", text, sizeof text) || text[0] == 'r')
        return false;
    char *at = text;
    *blockage = (struct task_blockage){.syscall = strtol(at, &at, 10)};
    for (size_t i = 0; blockage->syscall >= 0 && i < ARRAY_SIZE(blockage->arguments); i++)
        blockage->arguments[i] = strtoull(at, &at, 16);
    blockage->sp = strtoull(at, &at, 16);
    blockage->pc = strtoull(at, &at, 16);
    return blockage->pc != 0;
}

static const char *read_whole(int opened, struct buffer *contents) {
    AUTO_CLOSE int descriptor = opened;
    if (descriptor >= 0)
        error_free(read_descriptor(descriptor, MAX_LIST_SIZE, contents));
    return buffer_text(contents);
}

void task_list_children(pid_t pid, pid_t tid, pid_vector *children) {
    AUTO_BUFFER struct buffer contents = {0};
    char *at = (char *)read_whole(open_path("/proc/%d/task/%d/children", pid, tid), &contents);
    for (long child = strtol(at, &at, 10); child > 0; child = strtol(at, &at, 10))
        vector_push(children, (pid_t)child);
}

void task_list_threads(pid_t pid, pid_vector *threads) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (entry->d_name[0] != '.')
            vector_push(threads, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(folder);
}

pid_t task_newest_id(int load_file) {
    char text[128];
    const char *last = read_text(load_file, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

pid_t task_inner_id(pid_t tid) {
    struct process_status status;
    return procfs_read_status(tid, &status) ? status.inner_id : tid;
}

pid_t task_tracer(pid_t tid) {
    struct process_status status;
    return procfs_read_status(tid, &status) ? status.tracer : 0;
}

bool task_is_own_thread(pid_t tid) {
    return syscall(SYS_tgkill, getpid(), tid, 0) == 0;
}

// The kernel checks the right to trace before it looks at the address.
bool task_may_inspect(pid_t tid) {
    char byte;
    errno = 0;
    return task_read_memory(tid, 0, &byte, 1) || errno != EPERM;
}

uint64_t task_auxiliary_value(pid_t tid, uint64_t type) {
    uint64_t pairs[64][2];
    AUTO_CLOSE int descriptor = open_path("/proc/%d/auxv", tid);
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, pairs, sizeof pairs);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof pairs[0]; i++) {
        if (pairs[i][0] == type)
            return pairs[i][1];
    }
    return 0;
}

size_t task_read_some_memory(pid_t tid, uint64_t address, void *buffer, size_t size) {
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    ssize_t length = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return length > 0 ? (size_t)length : 0;
}

bool task_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size) {
    return task_read_some_memory(tid, address, buffer, size) == size;
}

bool task_write_memory(pid_t tid, uint64_t address, const void *bytes, size_t size) {
    struct iovec local = {(void *)bytes, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool task_stat_descriptor(pid_t tid, int descriptor, struct stat *status) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, descriptor);
    return stat(path, status) == 0;
}

bool task_descriptor_blocks(pid_t tid, int descriptor) {
    static const char label[] = "\nflags:";
    char text[256];
    AUTO_CLOSE int info = open_path("/proc/%d/fdinfo/%d", tid, descriptor);
    const char *flags = read_text(info, text, sizeof text) ? strstr(text, label) : NULL;
    return flags && (strtoul(flags + strlen(label), NULL, 8) & O_NONBLOCK) == 0;
}

bool task_socket_is_stream(pid_t tid, int descriptor) {
    char path[PATH_SIZE];
    char protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, descriptor);
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

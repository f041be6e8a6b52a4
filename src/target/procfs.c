#include "target/procfs.h"

#include "base/file.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>

enum {
    LARGEST_FILE = 256 << 20,        // the maps of a process with a million mappings
    KERNEL_THREAD_FLAG = 0x00200000, // PF_KTHREAD
    CONTAINER_ID_DIGITS = 64,
};

// Fields of /proc/PID/stat, numbered as in proc(5).
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_RESIDENT = 24,
    STAT_EXIT_CODE = 52,
};

bool procfs_read(pid_t pid, const char *name, struct buffer *contents) {
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    contents->length = 0;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct error *error = read_descriptor(file, LARGEST_FILE, contents);
    if (!error)
        return true;
    int code = error->code;
    error_free(error);
    errno = code;
    return false;
}

bool procfs_parse_maps_line(struct str line, struct maps_line *parsed) {
    struct str range = str_take_word(&line);
    struct str permissions = str_take_word(&line);
    struct str offset = str_take_word(&line);
    struct str device = str_take_word(&line);
    struct str inode = str_take_word(&line);
    uint64_t major = 0;
    uint64_t minor = 0;
    if (!str_hex_to_u64(str_take_until(&range, '-'), &parsed->start) || !str_hex_to_u64(range, &parsed->end) ||
        permissions.length != 4 || !str_hex_to_u64(offset, &parsed->file_offset) ||
        !str_hex_to_u64(str_take_until(&device, ':'), &major) || !str_hex_to_u64(device, &minor) ||
        !str_to_u64(inode, &parsed->inode))
        return false;
    parsed->device = makedev((unsigned)major, (unsigned)minor);
    parsed->executable = permissions.data[2] == 'x';
    while (str_starts_with(line, " "))
        line = str_skip(line, 1);
    parsed->path = line;
    return parsed->start < parsed->end;
}

static void copy_text(char *destination, size_t size, struct str text) {
    snprintf(destination, size, "%.*s", STR_ARG(str_head(text, size - 1)));
}

bool procfs_parse_stat(struct str text, struct process_stat *stat) {
    // The name may hold anything, brackets and new lines included.
    size_t open = str_find_char(text, '(');
    size_t close = str_find_last_char(text, ')');
    if (close == STR_NOT_FOUND || open > close)
        return false;
    *stat = (struct process_stat){0};
    copy_text(stat->name, sizeof stat->name, str_between(text.data + open + 1, text.data + close));
    struct str rest = str_skip(text, close + 1);
    struct str state = str_take_word(&rest);
    uint64_t fields[STAT_EXIT_CODE + 1] = {0};
    for (size_t i = STAT_STATE + 1; i < ARRAY_SIZE(fields); i++) {
        if (!str_to_u64(str_take_word(&rest), &fields[i]))
            fields[i] = 0;
    }
    if (state.length != 1)
        return false;
    stat->state = state.data[0];
    stat->parent = (pid_t)fields[STAT_PARENT];
    stat->is_kernel_thread = fields[STAT_FLAGS] & KERNEL_THREAD_FLAG;
    stat->thread_count = fields[STAT_THREADS];
    stat->start_ticks = fields[STAT_START];
    stat->resident_pages = fields[STAT_RESIDENT];
    stat->exit_status = (int)fields[STAT_EXIT_CODE];
    return true;
}

bool procfs_read_stat(pid_t pid, struct process_stat *stat) {
    AUTO_BUFFER struct buffer text = {0};
    return procfs_read(pid, "stat", &text) && procfs_parse_stat(buffer_str(&text), stat);
}

bool procfs_parse_status(struct str text, struct process_status *status) {
    *status = (struct process_status){0};
    while (text.length) {
        struct str line = str_take_until(&text, '\n');
        struct str key = str_take_until(&line, ':');
        uint64_t last = 0;
        if (!str_to_u64(str_take_last_word(&line), &last))
            continue;
        if (str_is(key, "Tgid"))
            status->process = (pid_t)last;
        else if (str_is(key, "Pid") || str_is(key, "NSpid"))
            status->inner_id = (pid_t)last;
        else if (str_is(key, "TracerPid"))
            status->tracer = (pid_t)last;
        else if (str_is(key, "Uid"))
            status->uid = (uid_t)last;
        else if (str_is(key, "Gid"))
            status->gid = (gid_t)last;
    }
    return status->process > 0 && status->inner_id > 0;
}

bool procfs_read_status(pid_t tid, struct process_status *status) {
    AUTO_BUFFER struct buffer text = {0};
    return procfs_read(tid, "status", &text) && procfs_parse_status(buffer_str(&text), status);
}

// Docker, containerd, CRI-O and Podman all name a cgroup ID, PREFIX-ID.scope or PREFIX:ID.
static bool find_container_id(struct str name, struct str *id) {
    str_take_suffix(&name, ".scope");
    if (name.length < CONTAINER_ID_DIGITS || str_contains(name, "conmon"))
        return false;
    *id = str_skip(name, name.length - CONTAINER_ID_DIGITS);
    for (size_t i = 0; i < id->length; i++) {
        if (!is_digit(id->data[i]) && (id->data[i] < 'a' || id->data[i] > 'f'))
            return false;
    }
    return true;
}

void procfs_parse_cgroup(struct str text, struct placement *placement) {
    *placement = (struct placement){0};
    while (text.length) {
        struct str path = str_take_until(&text, '\n');
        str_take_until(&path, ':');
        struct str controllers = str_take_until(&path, ':');
        bool is_systemds = controllers.length == 0 || str_is(controllers, "name=systemd");
        while (path.length) {
            struct str name = str_take_until(&path, '/');
            struct str id;
            if (find_container_id(name, &id))
                copy_text(placement->container, sizeof placement->container, id);
            else if (is_systemds && (str_ends_with(name, ".service") || str_ends_with(name, ".scope")))
                copy_text(placement->unit, sizeof placement->unit, name);
        }
    }
}

void procfs_list_processes(pid_vector *pids) {
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        uint64_t pid = 0;
        if (str_to_u64(str_from(entry->d_name), &pid))
            vector_push(pids, (pid_t)pid);
    }
    closedir(proc);
}

int64_t process_cpu_time(pid_t pid) {
    // The kernel's MAKE_PROCESS_CPUCLOCK(pid, CPUCLOCK_SCHED). clock_getcpuclockid() would add a system call.
    clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | 2);
    struct timespec used;
    return clock_gettime(clock, &used) == 0 ? used.tv_sec * SECOND + used.tv_nsec : -1;
}

uint64_t procfs_oom_kills(void) {
    AUTO_BUFFER struct buffer text = {0};
    error_free(read_file("/proc/vmstat", LARGEST_FILE, &text));
    for (struct str rest = buffer_str(&text); rest.length;) {
        struct str line = str_take_until(&rest, '\n');
        uint64_t count = 0;
        if (str_take_prefix(&line, "oom_kill ") && str_to_u64(line, &count))
            return count;
    }
    return 0;
}

struct error *procfs_check(void) {
    char link[16] = "";
    if (readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid())
        return NULL;
    return error_new("/proc does not show this PID namespace; mount it, as `unshare --mount-proc` does");
}

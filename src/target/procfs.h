// What /proc says about a process (proc(5)). The parsers take text, so that they can be tested without one.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "runtime/process.h"

typedef VECTOR(pid_t) pid_vector;

// Replaces `contents` with /proc/PID/NAME. On failure errno says why.
bool procfs_read(pid_t pid, const char *name, struct buffer *contents);

struct maps_line {
    uint64_t start, end, file_offset, device, inode;
    bool executable;
    struct str path; // may end in " (deleted)"
};

bool procfs_parse_maps_line(struct str line, struct maps_line *parsed);

struct process_stat {
    char name[THREAD_NAME_SIZE];
    char state;
    pid_t parent;
    bool is_kernel_thread;
    uint64_t thread_count;
    uint64_t start_ticks; // with the pid, this names one process until the next boot
    uint64_t resident_pages;
    int exit_status; // of a zombie
};

bool procfs_parse_stat(struct str text, struct process_stat *stat);
bool procfs_read_stat(pid_t pid, struct process_stat *stat);

struct process_status {
    pid_t process;  // of which this is a thread
    pid_t inner_id; // the thread's id in its own PID namespace
    pid_t tracer;   // or 0
    uid_t uid;      // the one that owns the files that it makes
    gid_t gid;
};

bool procfs_parse_status(struct str text, struct process_status *status);
bool procfs_read_status(pid_t tid, struct process_status *status);

// What the path of a process's cgroup tells. Either may be empty.
struct placement {
    char unit[128];     // systemd's, such as "nginx.service"
    char container[13]; // the first 12 digits of its id, as Docker shows it
};

void procfs_parse_cgroup(struct str text, struct placement *placement);

// Adds every process that /proc shows.
void procfs_list_processes(pid_vector *pids);

// The CPU time of all a process's threads, or -1 when it is gone. One cheap system call, open to any user.
int64_t process_cpu_time(pid_t pid);

// How many processes the OOM killer has ended since the machine started.
uint64_t procfs_oom_kills(void);

// Fails when /proc is missing, or shows another PID namespace than wick's.
MUST_USE struct error *procfs_check(void);

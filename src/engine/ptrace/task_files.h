// What /proc and process_vm_readv tell about one thread, without stopping it. Any of it can fail: threads end.
#pragma once

#include "target/procfs.h"

#include <sys/stat.h>

struct task_schedule {
    uint64_t cpu_ns;    // up to a scheduler tick behind while it is on a CPU
    uint64_t queued_ns; // runnable, but not running
    uint64_t turns;     // how often it was given a CPU
};

struct task_status {
    char name[THREAD_NAME_SIZE];
    char state;     // 'R', 'S', 'D', 'T', 'Z'...
    uint64_t image; // changes with exec; 0 in the midst of one, and when wick may not look
};

// Where a thread that is not runnable left user space.
struct task_blockage {
    long syscall; // or -1
    uint64_t arguments[6];
    uint64_t sp, pc;
};

// The two files that are read at every tick stay open, while descriptors are plentiful.
struct task_files {
    pid_t pid, tid;
    int schedstat, stat;
};

void task_files_open(struct task_files *files, pid_t pid, pid_t tid);
void task_files_close(struct task_files *files);
bool task_read_schedule(const struct task_files *files, struct task_schedule *schedule);
bool task_read_status(const struct task_files *files, struct task_status *status);
bool task_read_blockage(const struct task_files *files, struct task_blockage *blockage);
// Appends the children that this thread forked or adopted.
void task_list_children(pid_t pid, pid_t tid, pid_vector *children);
void task_list_threads(pid_t pid, pid_vector *threads);
// The id that was last given to any task, or 0. `load_file` is /proc/loadavg.
pid_t task_newest_id(int load_file);
// Its id in its own PID namespace.
pid_t task_inner_id(pid_t tid);
// The process that is tracing it, or 0.
pid_t task_tracer(pid_t tid);
bool task_is_own_thread(pid_t tid);
// Whether wick may trace it. A thread that is ending counts as allowed.
bool task_may_inspect(pid_t tid);
// An entry of the auxiliary vector, or 0.
uint64_t task_auxiliary_value(pid_t tid, uint64_t type);

// These move all `size` bytes or fail.
bool task_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size);
bool task_write_memory(pid_t tid, uint64_t address, const void *bytes, size_t size);
// Reads up to the first unreadable page, and returns how many bytes that was.
size_t task_read_some_memory(pid_t tid, uint64_t address, void *buffer, size_t size);

bool task_stat_descriptor(pid_t tid, int descriptor, struct stat *status);
bool task_descriptor_blocks(pid_t tid, int descriptor);
bool task_socket_is_stream(pid_t tid, int descriptor);

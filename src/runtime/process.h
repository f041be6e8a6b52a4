// A profiled process as runtimes and engines see it: who it is, what it has mapped, and bounded access to its
// memory and files. src/target makes these and keeps them up to date.
//
// Everything read from a process is untrusted: it may be torn, stale or hostile.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct object;
struct walk_process;

enum {
    THREAD_NAME_SIZE = 16
}; // the kernel's TASK_COMM_LEN

// One executable range of an address space.
struct mapping {
    uint64_t start, end;
    uint64_t file_offset;
    uint64_t device, inode; // both zero for anonymous memory
    const char *path;       // as the process names it, without " (deleted)"; "[vdso]"; "" for anonymous memory
    struct object *object;  // NULL for JIT code and for files that could not be opened as ELF
    uint64_t bias;          // an address in the process, less the same address in the object
    bool is_jit;            // anonymous, memfd or shared memory: code that no file describes
};

struct process {
    pid_t pid;       // in wick's PID namespace, like every pid and tid unless it says "inner"
    pid_t inner_pid; // what the process calls itself
    pid_t live_tid;  // a thread to read memory through: `pid`, unless the main thread has exited
    uid_t uid;
    gid_t gid;
    int root_fd; // its root directory, or -1; stays valid after it exits
    char name[THREAD_NAME_SIZE];
    bool launched; // wick started it, or an ancestor of it, so prepare_launch applied
    bool exited;

    // Sorted by address. The array moves whenever it changes: keep addresses and objects, not pointers into it.
    struct mapping *mappings;
    size_t mapping_count;

    struct walk_process *walk; // what the walker knows of its runtime; never NULL
    void *engine_state;        // the engine's own

    // Replaces the live process's memory, for snapshots and tests.
    bool (*read_override)(const struct process *process, uint64_t address, void *buffer, size_t size);
    void *read_context;
};

// The executable mapping that holds `address`, or NULL.
const struct mapping *process_find_mapping(const struct process *process, uint64_t address);

// A thread of the process that still has its memory, or 0.
pid_t process_live_thread(const struct process *process);

// Reads all `size` bytes or fails. One system call; the process is not stopped.
bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size);

// Reads a NUL-terminated string, cut to fit `size`. Fails if not even its first byte can be read.
bool process_read_string(const struct process *process, uint64_t address, char *buffer, size_t size);

// Opens a regular file for reading by the process's own absolute `path`, never leaving its root directory.
// Returns a descriptor, or -1 with errno set.
int process_open_file(const struct process *process, const char *path);

// The same for a file that the process wrote, such as a perf map: it must belong to the process's user,
// and no link is followed.
int process_open_own_file(const struct process *process, const char *path);

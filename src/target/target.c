#include "target/target.h"

#include "base/file.h"
#include "target/vms.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

// The first version of the kernel's struct pidfd_info (linux/pidfd.h), which older headers lack.
struct exit_info {
    uint64_t mask;
    uint64_t cgroup_id;
    uint32_t ids[11];
    int32_t exit_code;
};

#define GET_EXIT_INFO _IOWR(0xFF, 11, struct exit_info)
enum {
    HAS_EXIT_CODE = 1 << 3
};

static void read_surroundings(struct target *target) {
    struct process *process = &target->process;
    struct process_status status;
    if (procfs_read_status(process->pid, &status)) {
        process->inner_pid = status.inner_id;
        process->uid = status.uid;
        process->gid = status.gid;
    }
    pid_t tid = process_live_thread(process);
    process->live_tid = tid ? tid : process->pid;
    AUTO_BUFFER struct buffer text = {0};
    if (tid && procfs_read(tid, "cgroup", &text))
        procfs_parse_cgroup(buffer_str(&text), &target->placement);
}

// The old root is kept when the process is gone: it is most often the same.
static void open_root(struct process *process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/root", process->live_tid);
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0 && process->root_fd < 0)
        root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root >= 0) {
        close_descriptor(&process->root_fd);
        process->root_fd = root;
    }
}

static void init_identity(struct target *target, struct target_world *world, pid_t pid) {
    *target = (struct target){
        .process = {.pid = pid, .inner_pid = pid, .live_tid = pid, .root_fd = -1, .walk = &target->walk},
        .world = world,
        .pidfd = (int)syscall(SYS_pidfd_open, pid, 0),
        .is_changed = true,
    };
    vms_init(target);
    struct process_stat stat;
    if (procfs_read_stat(pid, &stat)) {
        memcpy(target->process.name, stat.name, sizeof stat.name);
        target->parent = stat.parent;
        target->start_ticks = stat.start_ticks;
        target->is_kernel_thread = stat.is_kernel_thread;
    }
}

void target_init(struct target *target, struct target_world *world, pid_t pid) {
    init_identity(target, world, pid);
    read_surroundings(target);
    open_root(&target->process);
}

void target_init_forked(struct target *target, const struct target *parent, pid_t pid) {
    init_identity(target, parent->world, pid);
    struct process *process = &target->process;
    memcpy(process->name, parent->process.name, sizeof process->name);
    process->uid = parent->process.uid;
    process->gid = parent->process.gid;
    process->launched = parent->process.launched;
    process->root_fd = fcntl(parent->process.root_fd, F_DUPFD_CLOEXEC, 0);
    target->parent = parent->process.pid;
    target->placement = parent->placement;
    target->walk = parent->walk;
    if (parent->process.inner_pid != parent->process.pid)
        read_surroundings(target);
    mappings_copy(process, &parent->process);
    vms_inherit(target, parent);
}

void target_exec(struct target *target, const char *name) {
    struct process *process = &target->process;
    vms_detach(target);
    mappings_clear(process);
    target->walk = (struct walk_process){0};
    target->epoch++;
    target->is_changed = true;
    process->live_tid = process->pid;
    struct process_stat stat;
    if (!name && procfs_read_stat(process->pid, &stat))
        name = stat.name;
    if (name)
        snprintf(process->name, sizeof process->name, "%.*s", THREAD_NAME_SIZE - 1, name);
    read_surroundings(target);
    open_root(process);
}

// A JIT compiler shows itself by its first code. A busy one's later mappings are no news.
static bool has_new_jit(struct target *target) {
    bool had_jit_code = target->has_jit_code;
    for (size_t i = 0; !target->has_jit_code && i < target->process.mapping_count; i++)
        target->has_jit_code = target->process.mappings[i].is_jit;
    return target->has_jit_code && !had_jit_code;
}

static void note_change(struct target *target, enum mappings_change change) {
    target->is_changed |= change != MAPPINGS_SAME;
    target->wants_attach |= change >= MAPPINGS_NEW_OBJECT;
    if (change >= MAPPINGS_NEW_OBJECT)
        target->has_jit_code = false;
    else if (change == MAPPINGS_GREW)
        target->wants_attach |= has_new_jit(target);
    target->epoch += change == MAPPINGS_REPLACED;
}

void target_read_mappings(struct target *target, bool only_gaps) {
    if (!target->is_kernel_thread && !target->process.exited)
        note_change(target, mappings_read(&target->world->mappings, &target->process, only_gaps));
}

void target_add_mapping(struct target *target, const struct mapping *mapping) {
    note_change(target, mappings_add(&target->world->mappings, &target->process, mapping));
}

bool target_refresh(struct target *target) {
    struct placement before = target->placement;
    read_surroundings(target);
    return memcmp(&before, &target->placement, sizeof before) != 0;
}

bool target_is_gone(const struct target *target) {
    if (target->pidfd >= 0) {
        struct pollfd wait = {.fd = target->pidfd, .events = POLLIN};
        return poll(&wait, 1, 0) > 0;
    }
    struct process_stat stat;
    return !procfs_read_stat(target->process.pid, &stat) || stat.start_ticks != target->start_ticks ||
           (stat.state == 'Z' && stat.thread_count <= 1);
}

bool target_exit_status(const struct target *target, int *status) {
    struct process_stat stat;
    if (procfs_read_stat(target->process.pid, &stat) && stat.start_ticks == target->start_ticks && stat.state == 'Z') {
        *status = stat.exit_status;
        return true;
    }
    struct exit_info info = {.mask = HAS_EXIT_CODE};
    if (target->pidfd < 0 || ioctl(target->pidfd, GET_EXIT_INFO, &info) != 0 || !(info.mask & HAS_EXIT_CODE))
        return false;
    *status = info.exit_code;
    return true;
}

void target_free(struct target *target) {
    vms_detach(target);
    mappings_clear(&target->process);
    close_descriptor(&target->process.root_fd);
    close_descriptor(&target->pidfd);
}

static struct error *explain_refusal(pid_t pid) {
    struct process_status status;
    struct error *error = error_new("no permission to read process %d", pid);
    if (geteuid() == 0)
        return error_advise(error, "wick needs CAP_SYS_PTRACE: in Docker, add --cap-add SYS_PTRACE");
    if (procfs_read_status(pid, &status) && status.uid != geteuid())
        return error_advise(error, "it belongs to another user (uid %u), so run wick with sudo", status.uid);
    return error_advise(error, "this system lets you trace only your own children (kernel.yama.ptrace_scope), or "
                               "the process has privileges: use sudo, or start it with `wick record -- COMMAND`");
}

struct error *target_check_access(pid_t pid) {
    struct process_stat stat;
    if (!procfs_read_stat(pid, &stat))
        return error_new("no such process: %d", pid);
    if (stat.is_kernel_thread)
        return NULL;
    pid_t tid = process_live_thread(&(struct process){.pid = pid, .live_tid = pid});
    if (!tid)
        return error_new("no such process: %d has exited", pid);
    char byte;
    struct iovec local = {&byte, 1};
    struct iovec remote = {NULL, 1};
    if (process_vm_readv(tid, &local, 1, &remote, 1, 0) < 0 && errno == EPERM)
        return explain_refusal(pid);
    return NULL;
}

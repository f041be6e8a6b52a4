// Which processes a recording holds: those at its start and, for an engine that cannot tell, those that come later.
#include "record/state.h"

#include "target/cgroup.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    LONGEST_ANCESTRY = 4096
};

// A thread's id stands for its process, since `top -H` and `ps -L` show those.
static pid_t process_of(pid_t id) {
    struct process_status status;
    return procfs_read_status(id, &status) ? status.process : id;
}

struct error *scope_check(struct recorder *recorder) {
    const struct record_options *options = recorder->options;
    TRY(procfs_check());
    recorder->scope = options->command      ? SCOPE_COMMAND
                      : options->pids.count ? SCOPE_PROCESSES
                      : options->cgroup     ? SCOPE_CGROUP
                                            : SCOPE_ALL;
    VECTOR_FOR_EACH(pid, &options->pids) {
        if (*pid == getpid())
            return error_new("%d is wick's own pid", *pid);
        TRY(target_check_access(process_of(*pid)));
    }
    return options->cgroup ? cgroup_open(options->cgroup, &recorder->cgroup_fd) : NULL;
}

static struct error *add_awaited(struct recorder *recorder, pid_t pid) {
    if (subjects_find(recorder, pid))
        return NULL;
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return errno == ESRCH ? error_new("no such process: %d", pid)
                              : error_errno(errno, "cannot watch process %d", pid);
    vector_push(&recorder->awaited, pidfd);
    return subjects_enrol(recorder, subjects_add(recorder, pid, NULL), false);
}

static void add_found(struct recorder *recorder, pid_t pid) {
    struct process_stat stat;
    bool is_own = pid == getpid() || !procfs_read_stat(pid, &stat) || stat.parent == getpid();
    bool is_out_of_reach = !is_own && stat.is_kernel_thread && !recorder->engine_type->finds_processes;
    struct error *error = is_own || is_out_of_reach ? NULL : target_check_access(pid);
    if (is_own || is_out_of_reach || error) {
        map_put(&recorder->refused, (uint64_t)pid, true);
    } else {
        struct subject *subject = subjects_add(recorder, pid, NULL);
        subject->was_listed = true;
        error = subjects_enrol(recorder, subject, false);
        subjects_settle(recorder, subject);
    }
    if (error && process_live_thread(&(struct process){.pid = pid, .live_tid = pid}))
        recorder_warn(recorder, "some processes are left out because this user may not trace them; use sudo for all");
    error_free(error);
}

// A server's workers were forked long before anyone attached to it.
static void add_descendants(struct recorder *recorder) {
    AUTO_VECTOR pid_vector pids = {0};
    procfs_list_processes(&pids);
    struct map parents = {0};
    VECTOR_FOR_EACH(pid, &pids) {
        struct process_stat stat;
        if (*pid != getpid() && procfs_read_stat(*pid, &stat))
            map_put(&parents, (uint64_t)*pid, (uint64_t)stat.parent);
    }
    VECTOR_FOR_EACH(pid, &pids) {
        pid_t ancestor = *pid;
        for (int step = 0; step < LONGEST_ANCESTRY && ancestor > 0 && !subjects_find(recorder, ancestor); step++)
            ancestor = (pid_t)map_get(&parents, (uint64_t)ancestor);
        if (ancestor != *pid && subjects_find(recorder, ancestor))
            add_found(recorder, *pid);
    }
    map_free(&parents);
}

struct error *scope_add_first(struct recorder *recorder) {
    if (recorder->scope == SCOPE_COMMAND)
        return add_awaited(recorder, recorder->command.pid);
    VECTOR_FOR_EACH(pid, &recorder->options->pids)
        TRY(add_awaited(recorder, process_of(*pid)));
    if (recorder->scope == SCOPE_PROCESSES)
        add_descendants(recorder);
    else
        scope_scan(recorder);
    return NULL;
}

static void drop_unlisted(struct recorder *recorder) {
    AUTO_VECTOR VECTOR(struct subject *) moved_out = {0};
    MAP_FOR_EACH(entry, &recorder->subjects) {
        struct subject *subject = entry->pointer;
        if (!subject->was_listed && !subject->exit_time && process_live_thread(&subject->target.process))
            vector_push(&moved_out, subject);
        subject->was_listed = false;
    }
    VECTOR_FOR_EACH(subject, &moved_out)
        subjects_remove(recorder, *subject);
}

void scope_scan(struct recorder *recorder) {
    AUTO_VECTOR pid_vector pids = {0};
    if (recorder->scope == SCOPE_CGROUP)
        cgroup_list_processes(recorder->cgroup_fd, &pids);
    else
        procfs_list_processes(&pids);
    struct map were_refused = recorder->refused;
    recorder->refused = (struct map){0};
    VECTOR_FOR_EACH(pid, &pids) {
        struct subject *subject = subjects_find_current(recorder, *pid);
        if (subject)
            subject->was_listed = true;
        else if (map_get(&were_refused, (uint64_t)*pid))
            map_put(&recorder->refused, (uint64_t)*pid, true);
        else
            add_found(recorder, *pid);
    }
    map_free(&were_refused);
    drop_unlisted(recorder);
}

// Keeps up with the threads, children and programs of the followed processes, by looking at /proc.
#include "base/units.h"
#include "engine/ptrace/state.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

struct followed_process *family_follow(struct ptrace_engine *engine, pid_t pid) {
    struct followed_process *process = xcalloc(1, sizeof *process);
    process->pid = pid;
    map_put_pointer(&engine->by_pid, (uint64_t)pid, process);
    vector_push(&engine->recent, process);
    return process;
}

static void free_thread(struct followed_thread *thread) {
    task_files_close(&thread->files);
    vector_free(&thread->sleep_frames);
    free(thread);
}

static void drop_gone_threads(struct followed_process *process) {
    size_t kept = 0;
    VECTOR_FOR_EACH(thread, &process->threads) {
        if ((*thread)->is_gone && !(*thread)->is_lent)
            free_thread(*thread);
        else
            process->threads.items[kept++] = *thread;
    }
    process->threads.count = kept;
}

static void mark_threads_gone(struct followed_process *process) {
    VECTOR_FOR_EACH(thread, &process->threads)
        (*thread)->is_gone = true;
}

bool family_forget(struct followed_process *process) {
    mark_threads_gone(process);
    drop_gone_threads(process);
    if (process->threads.count > 0)
        return false;
    vector_free(&process->threads);
    code_view_release(process->view);
    free(process);
    return true;
}

static void mark_children_as_strangers(struct ptrace_engine *engine, pid_t pid, pid_t tid) {
    AUTO_VECTOR pid_vector children = {0};
    task_list_children(pid, tid, &children);
    VECTOR_FOR_EACH(child, &children)
        map_put(&engine->strangers, (uint64_t)*child, true);
}

static void add_thread(struct ptrace_engine *engine, struct followed_process *process, pid_t tid) {
    struct followed_thread *thread = xcalloc(1, sizeof *thread);
    struct task_schedule schedule;
    thread->process = process;
    task_files_open(&thread->files, process->pid, tid);
    // A main thread that has ended stays listed until the others have too.
    if (!task_read_schedule(&thread->files, &schedule) || !task_read_status(&thread->files, &thread->status) ||
        thread->status.state == 'Z' || thread->status.state == 'X') {
        free_thread(thread);
        return;
    }
    int64_t period = engine->period_ns;
    thread->counted_wall_ns = (uint64_t)(clock_ns(CLOCK_MONOTONIC) - period / 2);
    if (!process->is_born_now && !process->is_listed) {
        thread->counted_cpu_ns = schedule.cpu_ns;
        thread->counted_queued_ns = schedule.queued_ns;
        mark_children_as_strangers(engine, process->pid, tid);
    }
    thread->cpu_due_ns = thread->counted_cpu_ns;
    vector_push(&process->threads, thread);
}

// The folder's link count is two more than the number of threads.
static bool has_same_threads(const struct followed_process *process) {
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    VECTOR_FOR_EACH(thread, &process->threads) {
        if ((*thread)->is_gone)
            return false;
    }
    return process->threads.count > 0 && stat(path, &status) == 0 && status.st_nlink == process->threads.count + 2;
}

// Returns how many threads it has that are not known to have ended.
static size_t add_new_threads(struct ptrace_engine *engine, struct followed_process *process) {
    struct map known = {0};
    VECTOR_FOR_EACH(thread, &process->threads) {
        if (!(*thread)->is_gone)
            map_put(&known, (uint64_t)(*thread)->files.tid, true);
    }
    size_t old_count = process->threads.count;
    AUTO_VECTOR pid_vector tids = {0};
    task_list_threads(process->pid, &tids);
    VECTOR_FOR_EACH(tid, &tids) {
        if (!map_get(&known, (uint64_t)*tid))
            add_thread(engine, process, *tid);
    }
    size_t alive = known.count + process->threads.count - old_count;
    map_free(&known);
    return alive;
}

// A listing can miss every thread while they come and go, or while one that calls exec takes over the main
// thread's id. A process has ended only if its main thread is dead and is the only one, before and after.
static bool has_ended(pid_t pid) {
    struct task_files files = {pid, pid, -1, -1};
    struct task_status status;
    struct stat folder;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    if (stat(path, &folder) != 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    return folder.st_nlink == 3 && task_read_status(&files, &status) && status.state == 'Z' &&
           stat(path, &folder) == 0 && folder.st_nlink == 3 && task_read_status(&files, &status) && status.state == 'Z';
}

void family_list_threads(struct ptrace_engine *engine, struct followed_process *process) {
    if (has_same_threads(process))
        return;
    drop_gone_threads(process);
    size_t alive = add_new_threads(engine, process);
    process->is_listed = true;
    if (alive == 0 && has_ended(process->pid)) {
        process->has_exited = true;
        outbox_post_event(&engine->outbox, &(struct process_event){.change = PROCESS_EXITED, .pid = process->pid});
    }
}

bool family_notice_exec(struct ptrace_engine *engine, struct followed_thread *thread) {
    struct followed_process *process = thread->process;
    if (thread->status.image == 0 || thread->status.image == process->image)
        return false;
    process->image = thread->status.image;
    pthread_mutex_lock(&engine->lock);
    struct code_view *old_view = TAKE(process->view);
    process->pending_execs++;
    pthread_mutex_unlock(&engine->lock);
    code_view_release(old_view);
    outbox_post_event(&engine->outbox, &(struct process_event){
                                           .change = PROCESS_EXECED, .pid = process->pid, .name = thread->status.name});
    thread->thread_pointer = 0;
    thread->has_sleep_stack = false;
    // If another thread called exec, the main thread's files now tell that thread's times.
    if (process->threads.count > 1 || thread->schedule.cpu_ns < thread->counted_cpu_ns) {
        thread->counted_cpu_ns = thread->cpu_due_ns = thread->schedule.cpu_ns;
        thread->counted_queued_ns = thread->schedule.queued_ns;
    }
    return true;
}

static void follow_child(struct ptrace_engine *engine, pid_t pid, pid_t parent, uint64_t parent_image) {
    if (pid == getpid() || map_get(&engine->strangers, (uint64_t)pid))
        return;
    pthread_mutex_lock(&engine->lock);
    bool is_new = !map_get_pointer(&engine->by_pid, (uint64_t)pid);
    pthread_mutex_unlock(&engine->lock);
    struct task_status status;
    if (!is_new || !task_read_status(&(struct task_files){pid, pid, -1, -1}, &status) || has_ended(pid))
        return;
    pthread_mutex_lock(&engine->lock);
    if (!map_get_pointer(&engine->by_pid, (uint64_t)pid)) {
        struct followed_process *child = family_follow(engine, pid);
        child->is_born_now = true;
        child->image = parent_image;
        outbox_post_event(
            &engine->outbox,
            &(struct process_event){.change = PROCESS_FORKED, .pid = pid, .parent = parent, .name = status.name});
    }
    pthread_mutex_unlock(&engine->lock);
}

void family_find_children(struct ptrace_engine *engine, const struct followed_thread *thread) {
    AUTO_VECTOR pid_vector children = {0};
    task_list_children(thread->files.pid, thread->files.tid, &children);
    VECTOR_FOR_EACH(child, &children)
        follow_child(engine, *child, thread->files.pid, thread->process->image);
}

// One whose program may not be looked at, such as wick's confined workers, could not be sampled either.
static bool is_no_orphan_to_follow(pid_t pid) {
    char path[32];
    struct stat own;
    struct stat other;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (stat(path, &other) != 0)
        return errno != ENOENT && !has_ended(pid);
    return stat("/proc/self/exe", &own) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

// Wick is the command's subreaper: a daemon that leaves its parent stays wick's descendant, as Yama demands, and is
// found among the children of wick's main thread. So are the command and wick's own workers, which others wait for.
void family_adopt_orphans(struct ptrace_engine *engine) {
    AUTO_VECTOR pid_vector children = {0};
    task_list_children(getpid(), getpid(), &children);
    VECTOR_FOR_EACH(child, &children) {
        if (*child == engine->command || map_get(&engine->strangers, (uint64_t)*child))
            continue;
        if (is_no_orphan_to_follow(*child))
            map_put(&engine->strangers, (uint64_t)*child, true);
        else if (has_ended(*child))
            waitid(P_PID, (id_t)*child, &(siginfo_t){0}, WEXITED | WNOHANG);
        else
            follow_child(engine, *child, engine->command, 0);
    }
}

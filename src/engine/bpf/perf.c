#include "engine/bpf/perf.h"

#include "base/map.h"
#include "engine/bpf/background.h"
#include "engine/bpf/shared.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>

enum {
    MOST_EVENTS = 16384
};

struct perf_event_attr perf_attributes(enum perf_sw_ids event) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = event,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu) {
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct error *perf_check(void) {
    struct perf_event_attr attributes = perf_attributes(PERF_COUNT_SW_DUMMY);
    attributes.disabled = 1;
    AUTO_CLOSE int event = perf_open(&attributes, -1, sched_getcpu());
    return event >= 0
               ? NULL
               : error_errno(errno, "the kernel refuses perf_event_open, which needs root or CAP_PERFMON (and on "
                                    "Debian and Ubuntu CAP_SYS_ADMIN, unless kernel.perf_event_paranoid is 2 or less)");
}

static void list_threads(const pid_vector *pids, pid_vector *tids) {
    tids->count = 0;
    VECTOR_FOR_EACH(pid, pids) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/task", *pid);
        DIR *folder = opendir(path);
        if (!folder)
            continue;
        for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
            if (entry->d_name[0] != '.')
                vector_push(tids, (pid_t)strtol(entry->d_name, NULL, 10));
        }
        closedir(folder);
    }
}

bool perf_can_follow_threads(const pid_vector *pids) {
    AUTO_VECTOR pid_vector tids = {0};
    list_threads(pids, &tids);
    size_t events = tids.count * ((size_t)get_nprocs() + 1);
    struct rlimit limit;
    if (events > MOST_EVENTS || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 && events < limit.rlim_cur / 2;
}

struct error *perf_each_thread(const pid_vector *pids, int (*attach)(void *context, pid_t tid, int round),
                               void *context) {
    AUTO_VECTOR pid_vector tids = {0};
    CLEANUP(map_free) struct map seen = {0};
    size_t seen_before = SIZE_MAX;
    for (int round = 0; round < TIMER_ROUNDS && seen.count != seen_before; round++) {
        seen_before = seen.count;
        list_threads(pids, &tids);
        VECTOR_FOR_EACH(tid, &tids) {
            bool is_new = false;
            map_insert(&seen, (uint64_t)*tid, &is_new);
            int failure = is_new ? attach(context, *tid, round) : 0;
            if (failure != 0 && failure != ESRCH)
                return error_errno(failure, "cannot open a perf event on thread %d", *tid);
        }
    }
    return NULL;
}

void close_descriptors(descriptor_vector *descriptors) {
    VECTOR_FOR_EACH(descriptor, descriptors)
        close(*descriptor);
    vector_free(descriptors);
}

// The kernel keeps its scheduler hooks on for a second after the last such event is closed.
static void *open_own_event(void *unused) {
    struct perf_event_attr attributes = perf_attributes(PERF_COUNT_SW_DUMMY);
    attributes.disabled = 1;
    int event = perf_open(&attributes, 0, -1);
    if (event >= 0)
        close(event);
    return unused;
}

void perf_warm_up(void) {
    run_in_background(open_own_event, NULL);
}

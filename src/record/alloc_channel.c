#include "record/alloc_channel.h"

#include "base/embedded.h"
#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

static void wake_all(_Atomic uint32_t *futex) {
    syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
}

// A futex cannot be polled, so this thread turns the doorbell into a descriptor.
static void *listen_for_doorbell(void *context) {
    struct alloc_channel *channel = context;
    while (!channel->is_closing) {
        syscall(SYS_futex, &channel->shared->doorbell, FUTEX_WAIT, 0, &(struct timespec){.tv_sec = 1});
        if (atomic_exchange(&channel->shared->doorbell, 0))
            eventfd_write(channel->wake_fd, 1);
    }
    return NULL;
}

static int start_listener(struct alloc_channel *channel) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&channel->listener, NULL, listen_for_doorbell, channel);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

// Linux lets a removed segment be attached for as long as anyone has it, so it is removed at once and cannot leak.
static struct error *share_memory(struct alloc_channel *channel, const struct launch_plan *plan, int *id) {
    *id = shmget(IPC_PRIVATE, sizeof(struct channel), SHM_NORESERVE | 0600);
    if (*id < 0)
        return error_errno(errno, "cannot share memory with the command");
    void *memory = shmat(*id, NULL, 0);
    struct shmid_ds owner = {.shm_perm = {.uid = plan->uid, .gid = plan->gid, .mode = 0600}};
    int failure = (intptr_t)memory == -1 || shmctl(*id, IPC_SET, &owner) != 0 ? errno : 0;
    shmctl(*id, IPC_RMID, NULL);
    if (failure)
        return error_errno(failure, "cannot share memory with the command");
    channel->shared = memory;
    return NULL;
}

static struct error *preload_library(struct launch_plan *plan, bool wants_heap) {
    struct str library = wants_heap ? EMBEDDED_FILE(heap_library) : EMBEDDED_FILE(alloc_library);
    AUTO_FREE char *path = NULL;
    TRY(launch_plan_add_file(plan, INJECTED_LIBRARY, library.data, library.length, &path));
    struct statvfs mount;
    if (strpbrk(path, " :") || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOEXEC)))
        return error_new("cannot preload %s; set TMPDIR to a folder that allows execution and has no space or colon "
                         "in its name",
                         path);
    launch_plan_prepend_env(plan, "LD_PRELOAD", path, ':');
    // AddressSanitizer would otherwise refuse to start behind another library.
    launch_plan_prepend_env(plan, "ASAN_OPTIONS", "verify_asan_link_order=0", ':');
    return NULL;
}

struct error *alloc_channel_open(struct alloc_channel *channel, struct launch_plan *plan,
                                 struct alloc_request request) {
    TRY(preload_library(plan, request.wants_heap));
    int id;
    TRY(share_memory(channel, plan, &id));
    struct channel *shared = channel->shared;
    if (getrandom(&shared->token, sizeof(shared->token), GRND_NONBLOCK) < 0)
        shared->token = (uint64_t)clock_ns(CLOCK_REALTIME);
    shared->period = request.period;
    shared->wants_heap = request.wants_heap;
    // A leak may be small beside what is allocated and freed, so it needs every sample.
    shared->may_widen = !request.is_period_fixed && !request.wants_heap;
    shared->heartbeat_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    AUTO_FREE char *address = xasprintf("%d:%" PRIu64, id, shared->token);
    launch_plan_setenv(plan, CHANNEL_VARIABLE, address);

    channel->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = channel->wake_fd < 0 ? errno : start_listener(channel);
    if (failure) {
        close_descriptor(&channel->wake_fd);
        shmdt(TAKE(channel->shared));
        return error_errno(failure, "cannot listen for allocation samples");
    }
    return NULL;
}

void alloc_channel_close(struct alloc_channel *channel) {
    if (!channel->shared)
        return;
    channel->is_closing = true;
    channel->shared->is_closed = true;
    channel->shared->doorbell = 1;
    wake_all(&channel->shared->doorbell);
    wake_all(&channel->shared->rounds);
    pthread_join(channel->listener, NULL);
    close(channel->wake_fd);
    shmdt(TAKE(channel->shared));
}

void alloc_channel_visit(struct alloc_channel *channel, bool (*take)(void *context, const void *slot, size_t size),
                         void *context) {
    for (unsigned size_class = 0; size_class < CHANNEL_CLASSES; size_class++) {
        struct channel_class *in = &channel->shared->classes[size_class];
        size_t size = channel_slot_size(size_class), count = channel_slot_count(size_class);
        for (size_t word = 0; word * 64 < count; word++) {
            for (uint64_t ready = in->ready[word]; ready; ready &= ready - 1) {
                size_t index = word * 64 + (size_t)__builtin_ctzll(ready);
                if (index >= count || !take(context, &channel->shared->slots[size_class][index * size], size))
                    continue;
                uint64_t others = ~(UINT64_C(1) << index % 64);
                in->ready[word] &= others;
                in->taken_count--;
                in->taken[word] &= others;
            }
        }
    }
}

void alloc_channel_drain(struct alloc_channel *channel, bool (*take)(void *context, const void *slot, size_t size),
                         void *context) {
    eventfd_t rings;
    bool was_rung = eventfd_read(channel->wake_fd, &rings) == 0;
    alloc_channel_visit(channel, take, context);
    channel->shared->heartbeat_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    channel->shared->rounds++;
    if (was_rung)
        wake_all(&channel->shared->rounds);
}

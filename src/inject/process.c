#include "inject/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NOT_JOINED,
    JOINING,
    JOINED
};

static const uint64_t second = 1000000000;

static _Atomic int progress;
static struct channel *joined;
static struct process_state *state;

_Atomic uint8_t *sampler_live_counts;
size_t sampler_certain_size = SIZE_MAX >> 2;

uint64_t monotonic_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * second + (uint64_t)now.tv_nsec;
}

static uint64_t take_decimal(const char **text) {
    uint64_t value = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        value = value * 10 + (uint64_t)(**text - '0');
    *text += **text == ':';
    return value;
}

static struct channel *attach(const char *address) {
    int id = (int)take_decimal(&address);
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct channel))
        return NULL;
    struct channel *channel = shmat(id, NULL, 0);
    if ((intptr_t)channel == -1)
        return NULL;
    if (channel->token != take_decimal(&address)) {
        shmdt(channel);
        return NULL;
    }
    madvise(channel, sizeof(*channel), MADV_DONTDUMP);
    return channel;
}

static void join(void) {
    const char *address = getenv(CHANNEL_VARIABLE);
    if (!address)
        return;
    state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED || madvise(state, sizeof(*state), MADV_WIPEONFORK) != 0)
        return;
    joined = attach(address);
    if (!joined)
        return;
    process_state(joined);
    if (joined->period < sampler_certain_size)
        sampler_certain_size = joined->period;
    if (joined->wants_heap)
        sampler_live_counts = state->live_counts;
}

struct channel *sampler_channel(void) {
    int expected = NOT_JOINED;
    // The dynamic linker allocates before the C library has an environment.
    if (progress == NOT_JOINED && environ && atomic_compare_exchange_strong(&progress, &expected, JOINING)) {
        int saved_errno = errno;
        join();
        errno = saved_errno;
        progress = JOINED;
    }
    return progress == JOINED && joined && !joined->is_closed ? joined : NULL;
}

// Joins before the program can clear its environment or give up its rights.
__attribute__((constructor)) static void join_at_start(void) {
    sampler_channel();
}

struct process_state *process_state(struct channel *channel) {
    uint32_t none = 0;
    if (!state->number) {
        state->pid = getpid();
        atomic_compare_exchange_strong(&state->number, &none, ++channel->process_count);
        channel->pids[state->number % PROCESS_NUMBERS] = state->pid;
    }
    return state;
}

// Forked workers allocate at the same addresses, so each process has its own keys and starts at its own bucket.
static uint64_t live_key(uint64_t id) {
    return id ^ (uint64_t)state->number << 48;
}

static uint32_t first_cell(uint64_t id) {
    return (sampler_bucket(id) + state->number * 0x9e37U) % LIVE_BUCKETS * LIVE_BUCKET_SIZE;
}

// Returns the cell in which `to` replaced `from`, or LIVE_CELLS.
static uint32_t replace_in_bucket(uint64_t id, uint64_t from, uint64_t to) {
    for (uint32_t cell = first_cell(id), end = cell + LIVE_BUCKET_SIZE; cell < end; cell++) {
        uint64_t expected = from;
        if (joined->live[cell] == from && atomic_compare_exchange_strong(&joined->live[cell], &expected, to))
            return cell;
    }
    return LIVE_CELLS;
}

void live_set_add(struct channel *channel, uint64_t id, struct channel_sample *sample) {
    sample->live_key = 0;
    if (!id || !sampler_live_counts)
        return;
    // What was at this address before may have been freed out of our sight.
    sampler_forget(id);
    sample->live_cell = replace_in_bucket(id, 0, live_key(id));
    if (sample->live_cell == LIVE_CELLS) {
        channel->lost++;
        return;
    }
    sample->live_key = live_key(id);
    state->live_counts[sampler_bucket(id)]++;
}

void sampler_forget_slowly(uint64_t id) {
    if (id && replace_in_bucket(id, live_key(id), 0) != LIVE_CELLS)
        state->live_counts[sampler_bucket(id)]--;
}

void sampler_freeze_heap(void) {
    sampler_live_counts = NULL;
}

void ring_doorbell(struct channel *channel) {
    if (!atomic_exchange(&channel->doorbell, 1))
        syscall(SYS_futex, &channel->doorbell, FUTEX_WAKE, 1);
}

// wick needs the process's mappings, and sometimes its memory, to name what was sent.
__attribute__((destructor)) void sampler_flush(void) {
    struct channel *channel = sampler_channel();
    // A child of vfork() shares this state with its parent.
    if (!channel || state->pid != getpid() || !atomic_exchange(&state->has_sent, false))
        return;
    int saved_errno = errno;
    uint64_t start = monotonic_ns();
    // The round under way may have passed our slots already.
    uint32_t first = channel->rounds;
    for (uint32_t round = first; round - first < 2 && !channel->is_closed; round = channel->rounds) {
        uint64_t now = monotonic_ns();
        if (now > start + second || now > channel->heartbeat_ns + 3 * second)
            break;
        ring_doorbell(channel);
        syscall(SYS_futex, &channel->rounds, FUTEX_WAIT, round, &(struct timespec){.tv_nsec = 50000000});
    }
    errno = saved_errno;
}

#include "inject/sampler.h"

#include "inject/capture_x86_64.h"
#include "inject/process.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST_SLOT = CHANNEL_SMALLEST_SLOT << 2 * (CHANNEL_CLASSES - 1),
    LARGEST_STACK_COPY = LARGEST_SLOT / 4 * 3,
    // With no recording, the countdown only sets how often to look for one.
    IDLE_COUNTDOWN = 1 << 16,
};

INJECT_THREAD_LOCAL int64_t sampler_countdown;

static INJECT_THREAD_LOCAL struct {
    uint64_t random;
    uint32_t process_number; // for which the rest was set
    int32_t tid;
} thread;

// SplitMix64.
static uint64_t next_random(void) {
    uint64_t value = thread.random += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

// -ln(u) for a uniform u, without libm: u is 2^-k m with m in [1, 2), and ln m = 2 atanh((m - 1) / (m + 1)).
static double next_exponential(void) {
    uint64_t bits = next_random() | 1;
    int zeros = __builtin_clzll(bits);
    double mantissa = (double)(bits << zeros >> 11) / (double)(UINT64_C(1) << 52);
    double x = (mantissa - 1) / (mantissa + 1), square = x * x;
    return (zeros + 1) * 0.6931471805599453 - 2 * x * (1 + square * (1.0 / 3 + square * (0.2 + square / 7)));
}

static int64_t next_gap(const struct channel *channel) {
    return (int64_t)(next_exponential() * (double)channel->period);
}

// A forked child must not repeat its parent's random numbers.
static void meet_thread(struct channel *channel) {
    uint32_t number = process_state(channel)->number;
    if (thread.process_number == number)
        return;
    thread.process_number = number;
    thread.tid = (int32_t)syscall(SYS_gettid);
    thread.random = monotonic_ns() ^ (uint64_t)thread.tid << 40;
}

struct slot {
    struct channel_class *in;
    uint32_t index;
    struct channel_sample *sample;
    size_t size;
};

// The lowest free slot is the likeliest to be in memory already.
static bool claim_in(struct channel *channel, unsigned size_class, struct slot *slot) {
    struct channel_class *in = &channel->classes[size_class];
    uint32_t count = channel_slot_count(size_class);
    for (uint32_t word = 0; word * 64 < count; word++) {
        for (uint64_t taken = in->taken[word]; ~taken;) {
            uint32_t index = word * 64 + (uint32_t)__builtin_ctzll(~taken);
            if (index >= count)
                return false;
            if (!atomic_compare_exchange_weak(&in->taken[word], &taken, taken | UINT64_C(1) << index % 64))
                continue;
            size_t size = channel_slot_size(size_class);
            *slot = (struct slot){in, index, (void *)&channel->slots[size_class][index * size], size};
            if (++in->taken_count >= count / 16)
                ring_doorbell(channel);
            return true;
        }
    }
    return false;
}

// When wick falls behind, fewer samples are kept and each stands for more: the target never waits, and no bias enters.
static bool claim(struct channel *channel, size_t size, struct slot *slot) {
    unsigned fitting = 0;
    while (channel_slot_size(fitting) < size)
        fitting++;
    unsigned chosen = fitting;
    uint32_t thinning = 0;
    while (chosen < CHANNEL_CLASSES && channel->classes[chosen].taken_count >= channel_slot_count(chosen) / 2)
        chosen++;
    if (chosen == CHANNEL_CLASSES) {
        chosen = fitting;
        uint32_t thirty_seconds = channel->classes[chosen].taken_count * 32 / channel_slot_count(chosen);
        thinning = thirty_seconds > 16 ? (thirty_seconds - 15) % 32 : 1;
        if (next_random() % (UINT64_C(1) << thinning) != 0)
            return false;
    }
    if (!claim_in(channel, chosen, slot)) {
        channel->lost++;
        return false;
    }
    slot->sample->thinning = thinning;
    return true;
}

static bool capture_all(struct capture *capture, const struct walk_registers *registers, size_t stack_limit) {
    capture_stack(capture, registers, stack_limit);
    bool has_python = capture_python && capture_python(capture);
    bool has_hotspot = capture_hotspot && capture_hotspot(capture);
    return has_python || has_hotspot;
}

struct allocation {
    size_t size;
    uint64_t id;
    const char *type;
    bool was_certain;
    uint32_t widening;
};

static void describe(struct channel_sample *sample, const struct allocation *allocation) {
    const char *type = allocation->type;
    size_t length = type ? strnlen(type, sizeof(sample->type) - 1) : 0;
    if (length)
        memcpy(sample->type, type, length);
    sample->type[length] = '\0';
    sample->size = allocation->size;
    sample->was_certain = allocation->was_certain;
    sample->widening = allocation->widening;
    sample->time_ns = monotonic_ns();
    sample->tid = thread.tid;
    sample->process_number = thread.process_number;
}

__attribute__((noinline)) static void send(struct channel *channel, const struct allocation *allocation) {
    const size_t header = sizeof(struct channel_sample), margin = sizeof(struct channel_piece) + 8;
    struct walk_registers registers = {0};
    capture_registers(&registers);
    struct capture capture = {.capacity = LARGEST_SLOT - header - margin};
    capture_all(&capture, &registers, LARGEST_STACK_COPY);
    struct slot slot;
    if (!claim(channel, header + capture.size + margin, &slot))
        return;

    struct channel_sample *sample = slot.sample;
    capture = (struct capture){(unsigned char *)(sample + 1), .capacity = slot.size - header};
    size_t room = capture.capacity - margin;
    sample->has_runtime_state =
        capture_all(&capture, &registers, room < LARGEST_STACK_COPY ? room : LARGEST_STACK_COPY);
    sample->piece_count = capture.piece_count;
    sample->registers = registers;
    sample->pid = process_state(channel)->pid;
    describe(sample, allocation);
    live_set_add(channel, allocation->id, sample);
    slot.in->ready[slot.index / 64] |= UINT64_C(1) << slot.index % 64;
    process_state(channel)->has_sent = true;
}

static void send_quietly(struct channel *channel, struct allocation allocation) {
    int saved_errno = errno;
    int64_t countdown = sampler_pause();
    meet_thread(channel);
    send(channel, &allocation);
    sampler_resume(countdown);
    errno = saved_errno;
}

void sampler_send(size_t size, uint64_t id, const char *type, uint32_t widening) {
    struct channel *channel = sampler_channel();
    if (channel)
        send_quietly(channel, (struct allocation){size, id, type, false, widening});
}

void sampler_take(size_t size, const void *address, const char *type) {
    static INJECT_THREAD_LOCAL bool is_counting;
    struct channel *channel = sampler_channel();
    if (!channel) {
        sampler_countdown = environ ? IDLE_COUNTDOWN : 0;
        return;
    }
    meet_thread(channel);
    if (!is_counting) {
        // A new thread's countdown was zero, which says nothing about this allocation.
        is_counting = true;
        sampler_countdown = next_gap(channel);
        if (!sampler_is_due(size))
            return;
    }
    sampler_countdown = next_gap(channel);
    if (address)
        send_quietly(channel, (struct allocation){size, (uintptr_t)address, type, size >= sampler_certain_size});
}

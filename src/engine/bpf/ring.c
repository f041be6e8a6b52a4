#include "engine/bpf/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

struct error *record_ring_open(struct record_ring *ring, int map, size_t size) {
    size_t page = (size_t)getpagesize();
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (consumer == MAP_FAILED)
        return error_errno(errno, "cannot map the BPF ring buffer");
    *ring = (struct record_ring){.consumer = consumer, .size = size};
    void *producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, map, (off_t)page);
    if (producer == MAP_FAILED)
        return error_errno(errno, "cannot map the BPF ring buffer");
    ring->producer = producer;
    return NULL;
}

uint64_t record_ring_end(const struct record_ring *ring) {
    return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

const struct bpf_record *record_ring_next(struct record_ring *ring, uint64_t end) {
    const char *data = (const char *)ring->producer + getpagesize();
    for (;;) {
        __atomic_store_n(ring->consumer, ring->next, __ATOMIC_RELEASE);
        if (ring->next >= end)
            return NULL;
        const char *header = data + (ring->next & (ring->size - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT)
            return NULL;
        ring->next += BPF_RINGBUF_HDR_SZ + (((length & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT) + 7) & ~7U);
        if (!(length & BPF_RINGBUF_DISCARD_BIT))
            return (const struct bpf_record *)(header + BPF_RINGBUF_HDR_SZ);
    }
}

void record_ring_close(struct record_ring *ring) {
    size_t page = (size_t)getpagesize();
    if (ring->consumer)
        munmap(ring->consumer, page);
    if (ring->producer)
        munmap((void *)ring->producer, page + 2 * ring->size);
    *ring = (struct record_ring){0};
}

#include "inject/capture_x86_64.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    LARGEST_STACK = 64 << 20,
    LARGEST_ENVIRONMENT = 16 << 10,
    UNKNOWN_STACK_BYTES = 60 << 10
};

// The part of this thread's own stack that is known to be mapped.
static INJECT_THREAD_LOCAL uintptr_t known_low, known_high;

// Returns where the bytes go, or NULL when measuring.
static unsigned char *add_piece(struct capture *capture, uintptr_t address, size_t size) {
    unsigned char *at = capture->bytes ? capture->bytes + capture->size : NULL;
    struct channel_piece piece = {address, size};
    capture->size += sizeof(piece) + (size + 7) / 8 * 8;
    capture->piece_count++;
    if (at)
        memcpy(at, &piece, sizeof(piece));
    return at ? at + sizeof(piece) : NULL;
}

bool capture_add(struct capture *capture, const void *address, size_t size) {
    if (size > capture->capacity || capture->size + sizeof(struct channel_piece) + size + 7 > capture->capacity)
        return false;
    unsigned char *copy = add_piece(capture, (uintptr_t)address, size);
    if (copy)
        memcpy(copy, address, size);
    return true;
}

// Above the first thread's frames, the kernel puts the environment's pointers, and then AT_RANDOM's bytes.
static uintptr_t first_stack_top(void) {
    uintptr_t random_bytes = getauxval(AT_RANDOM);
    // A program may have put an environment of its own anywhere. The kernel's follows the null that ends argv.
    bool is_original = random_bytes - (uintptr_t)environ < LARGEST_ENVIRONMENT && !environ[-1];
    return is_original ? (uintptr_t)environ : random_bytes;
}

// Both C libraries put any other thread's descriptor above its stack.
static uintptr_t stack_top(const struct walk_registers *registers) {
    uintptr_t sp = registers->general[WALK_RSP];
    if (registers->thread_pointer - sp < LARGEST_STACK)
        return registers->thread_pointer;
    uintptr_t first = first_stack_top();
    return first - sp < LARGEST_STACK ? first : sp + UNKNOWN_STACK_BYTES;
}

// A coroutine's stack may end anywhere, so memory that has not been read before is left to the kernel to copy.
static size_t copy_carefully(void *copy, const char *stack, size_t size) {
    struct iovec to = {copy, size}, from = {(void *)stack, size};
    long copied = syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0);
    if (copied > 0)
        return (size_t)copied;
    size_t rest_of_page = PAGE_BYTES - (uintptr_t)stack % PAGE_BYTES;
    size = size < rest_of_page ? size : rest_of_page;
    memcpy(copy, stack, size);
    return size;
}

void capture_stack(struct capture *capture, const struct walk_registers *registers, size_t limit) {
    uintptr_t sp = registers->general[WALK_RSP];
    const char *stack = (const char *)sp; // NOLINT(performance-no-int-to-ptr)
    bool is_known = sp >= known_low && sp < known_high;
    uintptr_t top = is_known ? known_high : stack_top(registers);
    size_t size = top - sp < limit ? top - sp : limit;
    if (!capture->bytes || is_known) {
        capture_add(capture, stack, size);
        return;
    }
    size_t copied = copy_carefully(capture->bytes + capture->size + sizeof(struct channel_piece), stack, size);
    add_piece(capture, sp, copied);
    if (copied == top - sp && copied != UNKNOWN_STACK_BYTES) {
        known_low = sp;
        known_high = top;
    }
}

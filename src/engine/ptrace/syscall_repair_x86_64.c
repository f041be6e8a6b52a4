#include "engine/ptrace/syscall_repair.h"

#include "engine/ptrace/task_files.h"
#include "engine/ptrace/waits.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

enum {
    // The kernel's include/linux/errno.h: results that never reach user space, from ERESTARTSYS to
    // ERESTART_RESTARTBLOCK.
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514, // ERESTARTNOHAND: becomes EINTR if a signal handler runs
    RESTART_LAST = 516,
    USER_CODE_SEGMENT_64 = 0x33,
    RED_ZONE = 128,
    SYSCALL_LENGTH = 2,
    PAGE = 4096,
    LARGEST_STACK = 8 << 20,
    MAX_VDSO_SIZE = 16 * PAGE,
    MEMORY_DEVICES = 1,        // the major number of /dev/zero and /dev/urandom
    MAX_TRANSFER = 0x7ffff000, // the kernel's MAX_RW_COUNT, at which a call is short of its own accord
};

// What the continuation finds at its stack pointer.
struct continuation_frame {
    uint64_t done; // bytes moved before the call that it is making
    uint64_t rdi, rsi, rdx, r10;
    uint64_t flags, pc, sp;
};

// It clobbers only rcx, which a system call leaves holding the return address too. There is no `ret`, which a
// shadow stack would refuse.
static const uint8_t continuation[32] = {
    0x0f, 0x05,       // syscall
    0x48, 0x85, 0xc0, // test %rax,%rax
    0x79, 0x02,       // jns 1f
    0x31, 0xc0,       // xor %eax,%eax: after some progress, an error is not reported
    0x59,             // 1: pop %rcx
    0x48, 0x01, 0xc8, // add %rcx,%rax
    0x5f, 0x5e, 0x5a, // pop %rdi; pop %rsi; pop %rdx
    0x41, 0x5a,       // pop %r10
    0x9d, 0x59, 0x5c, // popf; pop %rcx; pop %rsp
    0xff, 0xe1,       // jmp *%rcx
};

// The arguments with which a call goes on, as they will lie on the target's stack.
struct remainder {
    struct continuation_frame frame;
    struct msghdr message;
    struct iovec vectors[IOV_MAX];
};

// The `syscall` instruction leaves its return address in rcx. A thread whose pc is elsewhere has already been wound
// back to make the call again, and its rax is the call's number, not a result.
static bool is_in_syscall(const struct user_regs_struct *registers) {
    return (int64_t)registers->orig_rax >= 0 && registers->rip == registers->rcx &&
           registers->cs == USER_CODE_SEGMENT_64;
}

long syscall_in_progress(const struct user_regs_struct *registers) {
    return is_in_syscall(registers) ? (long)registers->orig_rax : -1;
}

bool syscall_was_waiting(const struct user_regs_struct *registers) {
    if (!is_in_syscall(registers))
        return false;
    int64_t error = -(int64_t)registers->rax;
    enum wait_reason reason = wait_reason_of_syscall((long)registers->orig_rax);
    return error == EINTR || (error >= RESTART_FIRST && error <= RESTART_LAST) ||
           (reason != WAITING_IO && reason != WAITING_OTHER);
}

static bool read_continuation_frame(pid_t tid, uint64_t pc, uint64_t sp, struct continuation_frame *frame) {
    uint8_t code[sizeof continuation];
    uint64_t start = pc / PAGE * PAGE + PAGE - sizeof continuation;
    return (pc == start || pc == start + SYSCALL_LENGTH) && task_read_memory(tid, start, code, sizeof code) &&
           memcmp(code, continuation, sizeof code) == 0 && task_read_memory(tid, sp, frame, sizeof *frame);
}

void syscall_find_caller(pid_t tid, uint64_t *pc, uint64_t *sp) {
    struct continuation_frame frame;
    if (read_continuation_frame(tid, *pc, *sp, &frame)) {
        *pc = frame.pc;
        *sp = frame.sp;
    }
}

// The section headers are the last thing in the vDSO's image, and zeros fill the rest of its last page.
static uint64_t find_room_in_vdso(pid_t tid) {
    uint64_t base = task_auxiliary_value(tid, AT_SYSINFO_EHDR);
    Elf64_Ehdr header;
    if (base == 0 || !task_read_memory(tid, base, &header, sizeof header) || header.e_shoff > MAX_VDSO_SIZE)
        return 0;
    uint64_t used = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    uint64_t room = (used + PAGE - 1) / PAGE * PAGE - sizeof continuation;
    return room >= used && used > 0 ? base + room : 0;
}

static uint64_t install_continuation(pid_t tid) {
    static const uint8_t unused[sizeof continuation];
    uint8_t present[sizeof continuation];
    uint64_t address = find_room_in_vdso(tid);
    if (address == 0 || !task_read_memory(tid, address, present, sizeof present))
        return 0;
    for (size_t offset = 0; offset < sizeof continuation; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, continuation + offset, sizeof word);
        if (memcmp(present + offset, &word, sizeof word) == 0)
            continue;
        if (memcmp(present + offset, unused, sizeof word) != 0 ||
            ptrace(PTRACE_POKETEXT, tid, address + offset, word) != 0)
            return 0;
    }
    return address;
}

static bool skip_bytes(unsigned long long *buffer, unsigned long long *length, uint64_t done) {
    if (done >= *length)
        return false;
    *buffer += done;
    *length -= done;
    return true;
}

// Copies the part of an iovec array that follows its first `done` bytes. Returns how many entries that is.
static size_t skip_vectors(pid_t tid, uint64_t address, uint64_t count, uint64_t done, struct iovec *vectors) {
    if (count > IOV_MAX || !task_read_memory(tid, address, vectors, count * sizeof *vectors))
        return 0;
    size_t first = 0;
    while (first < count && done >= vectors[first].iov_len)
        done -= vectors[first++].iov_len;
    if (first == count)
        return 0;
    vectors[first].iov_base = (char *)vectors[first].iov_base + done;
    vectors[first].iov_len -= done;
    memmove(vectors, vectors + first, (count - first) * sizeof *vectors);
    return count - first;
}

// Whether the call, left alone, would have moved all its bytes. Only a fatal signal cuts a write to a file short.
static bool promises_all_bytes(pid_t tid, const struct user_regs_struct *call) {
    long number = (long)call->orig_rax;
    uint64_t flags = number == SYS_sendmsg || number == SYS_recvmsg ? call->rdx : call->r10;
    struct stat status;
    switch (number) {
    case SYS_getrandom:
        return true;
    case SYS_read:
    case SYS_readv:
        return task_stat_descriptor(tid, (int)call->rdi, &status) && S_ISCHR(status.st_mode) &&
               major(status.st_rdev) == MEMORY_DEVICES;
    case SYS_write:
    case SYS_writev:
        return task_stat_descriptor(tid, (int)call->rdi, &status) && !S_ISREG(status.st_mode) &&
               task_descriptor_blocks(tid, (int)call->rdi);
    case SYS_recvfrom:
    case SYS_recvmsg:
        return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
               task_descriptor_blocks(tid, (int)call->rdi) && task_socket_is_stream(tid, (int)call->rdi);
    case SYS_sendfile:
        return task_stat_descriptor(tid, (int)call->rdi, &status) && !S_ISFIFO(status.st_mode) &&
               task_descriptor_blocks(tid, (int)call->rdi);
    default:
        return (flags & MSG_DONTWAIT) == 0 && task_descriptor_blocks(tid, (int)call->rdi);
    }
}

// Moves the call's arguments past the bytes that are done. `vector_count` entries of `rest` are then in use.
static bool advance_arguments(pid_t tid, struct user_regs_struct *call, struct remainder *rest, size_t *vector_count) {
    uint64_t done = call->rax;
    unsigned long long unused = 0;
    switch (call->orig_rax) {
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom:
        return skip_bytes(&call->rsi, &call->rdx, done);
    case SYS_getrandom:
        return skip_bytes(&call->rdi, &call->rsi, done);
    case SYS_sendfile: // the kernel has moved the offset itself
        return skip_bytes(&unused, &call->r10, done);
    case SYS_readv:
    case SYS_writev:
        call->rdx = *vector_count = skip_vectors(tid, call->rsi, call->rdx, done, rest->vectors);
        return *vector_count > 0;
    case SYS_sendmsg:
    case SYS_recvmsg:
        if (!task_read_memory(tid, call->rsi, &rest->message, sizeof rest->message))
            return false;
        // Ancillary data travels with the first byte, and a receive that brought some ends there by design.
        if (call->orig_rax == SYS_recvmsg && rest->message.msg_controllen != 0)
            return false;
        *vector_count =
            skip_vectors(tid, (uintptr_t)rest->message.msg_iov, rest->message.msg_iovlen, done, rest->vectors);
        rest->message = (struct msghdr){.msg_iovlen = *vector_count};
        return *vector_count > 0;
    default:
        return false;
    }
}

static size_t remainder_size(size_t vector_count) {
    return vector_count == 0 ? sizeof(struct continuation_frame)
                             : offsetof(struct remainder, vectors) + vector_count * sizeof(struct iovec);
}

// A goroutine's stack has room for a frame but not for vectors, and no guard page. The C library puts a thread's
// pointer above its stack, and the kernel puts AT_RANDOM's bytes above the first thread's.
static bool is_on_thread_stack(pid_t tid, const struct user_regs_struct *registers) {
    return registers->fs_base - registers->rsp < LARGEST_STACK ||
           task_auxiliary_value(tid, AT_RANDOM) - registers->rsp < LARGEST_STACK;
}

// Writes `rest` below the red zone, where a signal handler's frame would go, and points the call at it.
static bool push_remainder(pid_t tid, struct user_regs_struct *call, struct remainder *rest, size_t vector_count) {
    size_t size = remainder_size(vector_count);
    call->rsp = (call->rsp - RED_ZONE - size) & ~(uint64_t)15;
    uint64_t vectors = call->rsp + offsetof(struct remainder, vectors);
    rest->message.msg_iov = (struct iovec *)(uintptr_t)vectors;
    if (call->orig_rax == SYS_sendmsg || call->orig_rax == SYS_recvmsg) {
        call->rsi = call->rsp + offsetof(struct remainder, message);
    } else if (vector_count > 0) {
        call->rsi = vectors;
    }
    return task_write_memory(tid, call->rsp, rest, size);
}

// Nothing takes effect until the one PTRACE_SETREGS at the end, so wick may die anywhere in here.
static void continue_transfer(pid_t tid, const struct user_regs_struct *registers) {
    struct user_regs_struct call = *registers;
    struct remainder rest;
    size_t vector_count = 0;
    rest.message = (struct msghdr){0};
    if (!advance_arguments(tid, &call, &rest, &vector_count) || !promises_all_bytes(tid, registers) ||
        (vector_count > 0 && !is_on_thread_stack(tid, registers)))
        return;
    if (!read_continuation_frame(tid, registers->rip, registers->rsp, &rest.frame)) {
        rest.frame = (struct continuation_frame){0,
                                                 registers->rdi,
                                                 registers->rsi,
                                                 registers->rdx,
                                                 registers->r10,
                                                 registers->eflags,
                                                 registers->rip,
                                                 registers->rsp};
    }
    rest.frame.done += registers->rax;
    // When a continuation is cut short in its turn, its frame must stay whole until the registers change. The new
    // one goes above it where there is room, so that the stack does not grow with each stop.
    if (rest.frame.sp - registers->rsp >= 2 * (RED_ZONE + remainder_size(vector_count)))
        call.rsp = rest.frame.sp;
    uint64_t code = install_continuation(tid);
    if (code == 0 || rest.frame.done >= MAX_TRANSFER || !push_remainder(tid, &call, &rest, vector_count))
        return;
    call.rip = call.rcx = code + SYSCALL_LENGTH;
    call.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    ptrace(PTRACE_SETREGS, tid, NULL, &call);
}

void syscall_repair(pid_t tid, struct user_regs_struct *registers) {
    int64_t result = is_in_syscall(registers) ? (int64_t)registers->rax : 0;
    // close() has given up its descriptor even when it says EINTR.
    if (result == -EINTR && registers->orig_rax != SYS_close)
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)-RESTART_UNLESS_HANDLED);
    else if (result > 0)
        continue_transfer(tid, registers);
    uint64_t pc = registers->rip;
    uint64_t sp = registers->rsp;
    syscall_find_caller(tid, &pc, &sp);
    registers->rip = pc;
    registers->rsp = sp;
}

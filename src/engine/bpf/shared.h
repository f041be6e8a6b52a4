// What the BPF programs and the engine both know: the maps' values and the ring buffer's records.
#pragma once

#include "walk/frame.h"
#include "walk/process.h"
#include "walk/registers_x86_64.h"
#include "walk/rule.h"

// Constants of one recording, which the verifier folds into the programs.
struct bpf_settings {
    uint32_t pid_namespace; // the inode of wick's, or 0 for the machine's first
    uint32_t own_pid;
    uint8_t adopts;        // any process in view is a target, not only those in `images`
    uint8_t checks_cgroup; // ...if it is in the cgroup
    uint8_t wants_waits;   // every wait, for `offcpu` and `wall`
    uint8_t wants_locks;   // futex waits
    uint8_t wants_io;
};

#define BPF_SYMBOL_SIZE 576 // the kernel's KSYM_NAME_LEN and MODULE_NAME_LEN

// The one value of the `status` map.
struct bpf_status {
    uint64_t lost;
    uint64_t dropped_hits;    // of probes, by their rate limit
    uint64_t scheduler_start; // of its code in the kernel, or 0
    uint64_t scheduler_end;
    uint64_t has_resume_hook; // set by the engine, like the next two
    uint64_t is_last_sweep;   // report the I/O calls that have not returned
    uint64_t asked_address;
    char symbol[BPF_SYMBOL_SIZE]; // its name, as "FUNCTION" or "FUNCTION [MODULE]", or else the number
};

// A process's program, as the walker needs it. A fork copies it and an exec clears it.
struct bpf_image {
    uint32_t mappings;      // the first of the consecutive nodes that list them, or 0; never used twice
    uint32_t mapping_nodes; // how many nodes
    uint32_t revision;      // changes with `process`; 0 while that is all zero
    uint8_t is_held;        // wick's own child, before its exec
    uint8_t is_starting;    // a runtime may yet be found that knows the code without unwind rules
    uint8_t has_probes;
    uint8_t has_twin_timers; // a thread may have both inherited a timer and been given one
    uint64_t stack_top;      // of the main thread; filled in by the hooks
    struct walk_process process;
};

// Mapping lists and unwind tables are cut into nodes, each just under a page with the hash map's own header.
// An unwind table is a tree: a row of kind NODE_LINK holds in `offset` the node that refines it.
#define NODE_ROWS 330
#define NODE_MAPPINGS 120
#define NODE_LINK 255
#define NODE_LEVELS 3
#define MAX_MAPPING_NODES 32

struct bpf_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t base; // what the table's pcs count from
    uint32_t root; // the table's top node, or 0
    uint32_t kind; // enum walk_code_kind
};

// Unused places are filled with ones, which sort last.
union bpf_node {
    struct unwind_row rows[NODE_ROWS];
    struct bpf_mapping mappings[NODE_MAPPINGS];
};

// A walk needs more room than the BPF stack has. Each CPU has this many jobs to work in: the first for its timer,
// and the rest for programs that can be preempted.
#define JOBS_PER_CPU 4

// A timer's period is a multiple of this, plus the round of attaching in which it was made.
#define TIMER_ROUNDS 8

#define BPF_PROBE_ARGUMENTS 12
#define BPF_PROBE_READS 4
#define BPF_PROBE_READ_SIZE 128
#define BPF_PROBE_HOPS 3
#define BPF_PROBE_RATE 10000 // hits a second that one probe reports

enum bpf_operand_kind {
    OPERAND_CONSTANT,
    OPERAND_REGISTER,
    OPERAND_MEMORY, // at offset + reg + (index << scale), where either register may be OPERAND_NO_REGISTER
};

#define OPERAND_NO_REGISTER 255

struct bpf_operand {
    int64_t offset; // or the constant
    uint8_t kind;
    uint8_t reg; // enum walk_register
    uint8_t index;
    uint8_t scale;
    uint8_t size; // in bytes
    uint8_t is_signed;
};

struct bpf_probe_read {
    int64_t offsets[BPF_PROBE_HOPS + 1];
    uint16_t size;
    uint8_t argument; // past the last one: an absolute address
    uint8_t hops;
    uint8_t is_string;
};

struct bpf_probe {
    uint32_t pid;
    uint32_t cookie;
    uint32_t with_stack;
    struct bpf_operand operands[BPF_PROBE_ARGUMENTS];
    struct bpf_probe_read reads[BPF_PROBE_READS];
    // The rate limit.
    uint64_t second;
    uint32_t hits;
};

#define READ_IS_STRING 0x8000

struct bpf_probe_values {
    uint64_t arguments[BPF_PROBE_ARGUMENTS];
    uint64_t addresses[BPF_PROBE_READS]; // or 0 if a hop failed
    uint16_t wanted[BPF_PROBE_READS];    // the size asked for, with READ_IS_STRING
    uint16_t sizes[BPF_PROBE_READS];
    uint8_t bytes[BPF_PROBE_READS][BPF_PROBE_READ_SIZE];
};

enum bpf_record_type {
    // These are a `struct bpf_stack_record`.
    RECORD_CPU,        // weight: the timer's period; value: how often the thread has left the CPU
    RECORD_WAIT_BEGIN, // weight: how many waits it stands for; value: the thread's state
    RECORD_WAIT,       // the same for a wait that has just ended
    RECORD_IO,         // weight: ns; value: bytes
    RECORD_PROBE,      // value: the cookie
    // These are a `struct bpf_record` alone.
    RECORD_WAIT_END, // value: when the thread was woken, or 0
    RECORD_FORK,     // value: the parent
    RECORD_EXIT,     // value: the wait status; weight: whether memory ran out
    RECORD_SLEEPER,  // a `struct bpf_sleeper_record`; weight: when its wait began; value: the thread's state
};

struct bpf_record {
    uint32_t type;
    int32_t syscall; // the one that the thread is in, or -1
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    uint64_t weight;
    uint64_t value;
    char name[16];
};

// After it come `prefix_size` bytes (kernel addresses, or a probe's values), the frames and, if `remainder_size` is
// not 0, the registers at which the walk stopped and a copy of the stack from remainder_start() up.
struct bpf_stack_record {
    struct bpf_record head;
    uint64_t since_ns; // when an I/O call or a whole wait began
    uint64_t woken_ns;
    uint32_t mappings; // the image's
    uint32_t cost_ns;
    uint32_t remainder_size;
    uint16_t prefix_size;
    uint16_t frame_count;
    uint32_t end;          // enum walk_end
    uint32_t absent_pages; // a bit for each page of the copy that was not in memory
};

// Just after a `pop`, rules still say that the register is saved below rsp. So a copy takes in the red zone, as far as
// that lies in the same page.
static inline uint64_t remainder_start(uint64_t sp) {
    return sp % 4096 < 128 ? sp - sp % 4096 : sp - 128;
}

#define MAX_KERNEL_FRAMES 112
#define MAX_SLEEPER_KERNEL_FRAMES 32

// A blocked thread that a sweep found, for the engine to walk.
struct bpf_sleeper_record {
    struct bpf_record head;
    uint64_t io_since_ns; // when its I/O call began, or 0
    uint32_t inner_tid;
    uint16_t kernel_count;
    uint16_t is_walked; // its RECORD_WAIT_BEGIN has the stack already
    struct walk_registers registers;
    uint64_t kernel[MAX_SLEEPER_KERNEL_FRAMES];
};

#include "engine/ptrace/registers.h"

#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    MAX_LEAF_FRAMES = 64,
    MAX_ROWS_BACK = 512,
    MAX_TRIALS = 32,
    MAX_PROLOGUE = 128,
    MAX_SCAN = 256 << 10,
    MAX_THREAD_BLOCK = 1024, // from a thread pointer to the robust list's head in glibc and musl
    CALL_RELATIVE = 0xe8,
    CALL_INDIRECT = 0xff,
};

struct walk_registers registers_of_stopped(const struct user_regs_struct *r) {
    return (struct walk_registers){
        .general = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9, r->r10, r->r11,
                    r->r12, r->r13, r->r14, r->r15},
        .pc = r->rip,
        .thread_pointer = r->fs_base,
    };
}

static uint64_t read_word(struct live_walk *walk, uint64_t address) {
    uint64_t word = 0;
    return live_walk_read(walk, address, &word, sizeof word) ? word : 0;
}

// The C library gives the kernel a list head that lies in its thread block, which starts with its own address.
static uint64_t find_thread_pointer(struct live_walk *walk) {
    uint64_t head = 0;
    size_t size = 0;
    if (syscall(SYS_get_robust_list, walk->tid, &head, &size) != 0 || head == 0)
        return 0;
    uint64_t found = 0;
    for (uint64_t address = head - 8; head - address <= MAX_THREAD_BLOCK; address -= 8) {
        if (read_word(walk, address) == address)
            found = address;
    }
    return found;
}

static bool has_rule(const struct unwind_row *row, enum walk_register reg, int32_t offset) {
    return row->rule.kind == UNWIND_OFFSET && row->rule.reg == reg && row->rule.offset == offset;
}

// A function that keeps a frame pointer.
struct framed_function {
    uint64_t pushed; // the pc after its `push %rbp`, or 0 if that is not known
    uint64_t size;   // how far its prologue moves the stack pointer below the frame pointer
};

static uint64_t measure_prologue(struct live_walk *walk, uint64_t start, uint64_t pc) {
    uint8_t code[MAX_PROLOGUE];
    size_t length = MIN(sizeof code, pc - start);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t size = 0;
    if (!live_walk_read(walk, start, code, length))
        return 0;
    for (size_t at = 0;
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, length - at, &instruction, operands)) &&
         instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE;
         at += instruction.length) {
        bool moves_sp = instruction.operand_count_visible == 2 && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        operands[0].reg.value == ZYDIS_REGISTER_RSP && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH)
            size += 8;
        else if (moves_sp && instruction.mnemonic == ZYDIS_MNEMONIC_SUB)
            size += operands[1].imm.value.u;
        else if (moves_sp && instruction.mnemonic == ZYDIS_MNEMONIC_ADD)
            size -= operands[1].imm.value.u;
    }
    return size % 8 == 0 && size < MAX_SCAN ? size : 0;
}

// In the unwind rows, `push %rbp; mov %rsp,%rbp` is the one place where rsp+16 gives way to rbp+16.
static struct framed_function describe_function(struct live_walk *walk, uint64_t pc) {
    const struct code_range *range = code_view_find(walk->view, pc - 1);
    size_t low = 0;
    for (size_t high = range ? range->row_count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (range->rows_base + range->rows[middle].pc < pc)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back < low && back < MAX_ROWS_BACK; back++) {
        const struct unwind_row *row = &range->rows[low - back];
        if (has_rule(row, WALK_RBP, 16) && has_rule(row - 1, WALK_RSP, 16))
            return (struct framed_function){range->rows_base + row[-1].pc,
                                            measure_prologue(walk, range->rows_base + row->pc, pc)};
    }
    return (struct framed_function){0};
}

// Whether `address` follows a call instruction. `target` is that of a direct call, and otherwise 0.
static bool follows_call(struct live_walk *walk, uint64_t address, uint64_t *target) {
    uint8_t code[8];
    *target = 0;
    if (!code_view_find(walk->view, address - 1) || !live_walk_read(walk, address - sizeof code, code, sizeof code))
        return false;
    if (code[sizeof code - 5] == CALL_RELATIVE) {
        int32_t distance;
        memcpy(&distance, code + sizeof code - 4, sizeof distance);
        *target = address + (uint64_t)(int64_t)distance;
        return true;
    }
    for (size_t length = 2; length <= 7; length++) {
        const uint8_t *call = code + sizeof code - length;
        if (call[0] == CALL_INDIRECT && (call[1] >> 3 & 7) == 2)
            return true;
    }
    return false;
}

static bool walks_whole(struct live_walk *walk, struct walk_registers registers, uint64_t fp) {
    registers.general[WALK_RBP] = fp;
    registers.missing &= ~(1U << WALK_RBP);
    live_walk_run(walk, &registers, walk->tid);
    return walk->end == WALK_END_COMPLETE;
}

// The prologue says where the frame pointer is, unless the function also calls alloca or realigns its stack. Then it
// is further up, above words that earlier calls left behind. So a return address is believed if it follows a direct
// call of this very function, or if it follows a call that might be one and leads on to the entry point.
static uint64_t search_frame_pointer(struct live_walk *walk, const struct walk_registers *registers, uint64_t pc,
                                     uint64_t sp) {
    const uint64_t longest_entry = 5; // endbr64; push %rbp
    struct framed_function function = describe_function(walk, pc);
    uint64_t expected = sp + function.size;
    uint64_t word;
    uint64_t target;
    unsigned trials = 0;
    for (uint64_t fp = expected; fp - sp < MAX_SCAN && trials < MAX_TRIALS && live_walk_read(walk, fp + 8, &word, 8);
         fp += 8) {
        if (!follows_call(walk, word, &target))
            continue;
        bool is_known = target != 0 && function.pushed != 0;
        if (is_known && function.pushed - target <= longest_entry)
            return fp;
        if (is_known && fp != expected)
            continue;
        if (walks_whole(walk, *registers, fp))
            return fp;
        trials++;
    }
    return 0;
}

// Frames that leave rbp alone pass it on, so its value is that of the first frame that uses it. 0 if none needs it.
static uint64_t find_frame_pointer(struct live_walk *walk, const struct walk_registers *registers) {
    uint64_t pc = registers->pc;
    uint64_t sp = registers->general[WALK_RSP];
    for (int depth = 0; depth < MAX_LEAF_FRAMES; depth++) {
        struct walk_code code;
        code_view_find_code(walk->view, pc - (depth > 0), &code);
        if (code.kind == WALK_CODE_ANONYMOUS || (code.rule.kind != UNWIND_GO && code.rule.reg == WALK_RBP))
            return search_frame_pointer(walk, registers, pc, sp);
        if (code.rule.kind != UNWIND_OFFSET || code.rule.reg != WALK_RSP || code.rule.fp_slot != UNWIND_SLOT_SAME)
            break;
        sp += (uint64_t)(int64_t)code.rule.offset;
        pc = read_word(walk, sp - 8);
    }
    return 0;
}

struct walk_registers registers_of_sleeper(struct live_walk *walk, const struct task_blockage *blockage,
                                           uint64_t thread_pointer) {
    static const enum walk_register arguments[] = {WALK_RDI, WALK_RSI, WALK_RDX, WALK_R10, WALK_R8, WALK_R9};
    struct walk_registers registers = {
        .pc = blockage->pc,
        .thread_pointer = thread_pointer ? thread_pointer : find_thread_pointer(walk),
        .missing = ~(1U << WALK_RSP),
    };
    registers.general[WALK_RSP] = blockage->sp;
    for (size_t i = 0; blockage->syscall >= 0 && i < ARRAY_SIZE(arguments); i++) {
        registers.general[arguments[i]] = blockage->arguments[i];
        registers.missing &= ~(1U << arguments[i]);
    }
    registers.general[WALK_RBP] = find_frame_pointer(walk, &registers);
    if (registers.general[WALK_RBP] != 0)
        registers.missing &= ~(1U << WALK_RBP);
    return registers;
}

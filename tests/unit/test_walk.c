// The native step, on stacks of a few words.
#include "walk/walk.h"

#include "base/compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

// Each function is 0x100 bytes of made-up code with one rule.
enum {
    START = 0x100,
    PLAIN = 0x200,
    FRAMED = 0x300,
    SAVES_BOTH = 0x400,
    BY_RBX = 0x500,
    REALIGNED = 0x600,
    STUBS = 0x700,
    RESTORER = 0x800,
    VFORK = 0x900,
    BY_R10 = 0xa00,
    STILL = 0xb00,
    BARE = 0xc00,
    JIT = 0x2000,
    NOWHERE = 0x3000,
    STACK = 0x10000,
    STACK_WORDS = 8192,
};

static const struct unwind_row rows[] = {
    {START, {.kind = UNWIND_OUTERMOST}},
    {PLAIN, {.kind = UNWIND_OFFSET, .reg = WALK_RSP, .offset = 16}},
    {FRAMED, {.kind = UNWIND_OFFSET, .reg = WALK_RBP, .offset = 16, .fp_slot = -2}},
    {SAVES_BOTH, {.kind = UNWIND_OFFSET, .reg = WALK_RSP, .offset = 24, .fp_slot = -2, .bx_slot = -3}},
    {BY_RBX, {.kind = UNWIND_OFFSET, .reg = WALK_RBX, .offset = 32}},
    {REALIGNED, {.kind = UNWIND_INDIRECT, .reg = WALK_RBP, .indirect = {-8, 0}, .fp_slot = UNWIND_SLOT_AT_FP}},
    {STUBS, {.kind = UNWIND_PLT, .offset = 11}},
    {RESTORER, {.kind = UNWIND_SIGNAL}},
    {VFORK, {.kind = UNWIND_RETURN_IN_REGISTER, .reg = WALK_RDI}},
    {BY_R10, {.kind = UNWIND_OFFSET, .reg = WALK_R10}},
    {STILL, {.kind = UNWIND_OFFSET, .reg = WALK_RSP, .offset = 0}},
    {BARE, {.kind = UNWIND_NONE}},
};

#define AT(word) (STACK + 8 * (word))

static uint64_t stack[STACK_WORDS];
static uint8_t bare_code[16];
static struct walk_registers registers;
static struct walk_frame frames[WALK_MAX_FRAMES];
static size_t frame_count;

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size) {
    (void)context;
    if (address >= BARE && address - BARE + size <= sizeof bare_code)
        memcpy(buffer, bare_code + (address - BARE), size);
    else if (address >= STACK && address - STACK + size <= sizeof stack)
        memcpy(buffer, (const char *)stack + (address - STACK), size);
    else
        return false;
    return true;
}

static void find_code(void *context, uint64_t address, struct walk_code *code) {
    (void)context;
    if (address >= START && address < JIT)
        *code = (struct walk_code){unwind_rows_find(rows, ARRAY_SIZE(rows), address), WALK_CODE_FILE};
    else if (address >= JIT && address < NOWHERE)
        code->kind = WALK_CODE_ANONYMOUS;
}

static int clear(void **state) {
    (void)state;
    memset(stack, 0, sizeof stack);
    memset(bare_code, 0, sizeof bare_code);
    registers = (struct walk_registers){.general[WALK_RSP] = STACK};
    return 0;
}

static enum walk_end walk_from(uint64_t pc) {
    registers.pc = pc;
    struct walk_request request = {.source = {NULL, read_memory, find_code}, .registers = registers};
    return walk_stack(&request, frames, WALK_MAX_FRAMES, &frame_count);
}

static void check_walk(enum walk_end end, const uint64_t *pcs, size_t count) {
    assert_int_equal(walk_from(pcs[0]), end);
    assert_int_equal(frame_count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(frames[i].address, pcs[i]);
}

#define ASSERT_WALK(end, ...) check_walk(end, (uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))

static void a_call_at_the_very_end_of_a_function_keeps_its_rule(void **state) {
    (void)state;
    stack[1] = FRAMED; // just past the end of PLAIN
    stack[3] = START + 1;
    ASSERT_WALK(WALK_END_COMPLETE, PLAIN, FRAMED, START + 1);
    assert_int_equal(walk_frame_code_address(&frames[0]), PLAIN);
    assert_int_equal(walk_frame_code_address(&frames[1]), FRAMED - 1);
}

static void saved_registers_reach_the_callers_that_need_them(void **state) {
    (void)state;
    stack[0] = AT(10); // rbx
    stack[1] = AT(20); // rbp
    stack[2] = BY_RBX + 1;
    stack[13] = FRAMED + 1;
    stack[21] = START + 1;
    ASSERT_WALK(WALK_END_COMPLETE, SAVES_BOTH, BY_RBX + 1, FRAMED + 1, START + 1);
}

static void a_realigned_frame_is_found_through_memory(void **state) {
    (void)state;
    registers.general[WALK_RBP] = AT(4);
    stack[3] = AT(12);
    stack[4] = AT(20);
    stack[11] = FRAMED + 1;
    stack[21] = START + 1;
    ASSERT_WALK(WALK_END_COMPLETE, REALIGNED, FRAMED + 1, START + 1);
}

static void a_plt_stub_has_pushed_a_word_only_near_its_end(void **state) {
    (void)state;
    stack[0] = START + 1;
    stack[1] = START + 2;
    ASSERT_WALK(WALK_END_COMPLETE, STUBS + 16 + 10, START + 1);
    ASSERT_WALK(WALK_END_COMPLETE, STUBS + 16 + 11, START + 2);
}

static void put_signal_frame(uint64_t restorer) {
    const size_t context = 2 + 5;
    stack[1] = restorer;
    stack[context + 2] = AT(101); // r10
    stack[context + 15] = AT(90); // rsp
    stack[context + 16] = BY_R10; // rip: a function's first instruction
    stack[100] = START + 1;
}

static void a_signal_frame_restores_every_register(void **state) {
    (void)state;
    put_signal_frame(RESTORER + 1);
    ASSERT_WALK(WALK_END_COMPLETE, PLAIN, RESTORER + 1, BY_R10, START + 1);
    assert_false(frames[2].is_return);
}

static void a_signal_return_without_rules_is_known_by_its_code(void **state) {
    (void)state;
    memcpy(bare_code + 1, (uint8_t[]){0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}, 9);
    put_signal_frame(BARE + 1);
    ASSERT_WALK(WALK_END_COMPLETE, PLAIN, BARE + 1, BY_R10, START + 1);
}

static void clone_returns_in_the_parent_and_begins_a_stack_in_the_child(void **state) {
    (void)state;
    memcpy(bare_code, (uint8_t[]){0x0f, 0x05, 0x48, 0x85, 0xc0}, 5);
    stack[0] = START + 1;
    ASSERT_WALK(WALK_END_COMPLETE, BARE + 2);
    registers.general[WALK_RAX] = 1234;
    ASSERT_WALK(WALK_END_COMPLETE, BARE + 2, START + 1);
}

static void vfork_keeps_its_return_address_in_a_register(void **state) {
    (void)state;
    registers.general[WALK_RDI] = PLAIN + 1;
    stack[1] = START + 1;
    ASSERT_WALK(WALK_END_COMPLETE, VFORK, PLAIN + 1, START + 1);
}

static void anonymous_code_is_walked_by_its_frame_pointer(void **state) {
    (void)state;
    ASSERT_WALK(WALK_END_NO_FRAME_POINTER, JIT);
    registers.general[WALK_RBP] = AT(6);
    stack[7] = START + 1;
    ASSERT_WALK(WALK_END_COMPLETE, JIT, START + 1);
    assert_int_equal(frames[0].type, WALK_FRAME_JIT);
}

static void each_failure_has_its_reason(void **state) {
    (void)state;
    registers.general[WALK_R10] = AT(8);
    stack[1] = NOWHERE + 1;
    ASSERT_WALK(WALK_END_UNKNOWN_CODE, PLAIN);
    stack[1] = BARE + 1;
    ASSERT_WALK(WALK_END_NO_UNWIND_INFO, PLAIN, BARE + 1);
    stack[1] = BY_R10 + 1; // the leaf's r10 is not the caller's
    ASSERT_WALK(WALK_END_UNSUPPORTED_RULE, PLAIN, BY_R10 + 1);
    stack[1] = STILL + 1;
    ASSERT_WALK(WALK_END_BAD_FRAME, PLAIN, STILL + 1);
    registers.general[WALK_RSP] = AT(STACK_WORDS - 1);
    ASSERT_WALK(WALK_END_UNREADABLE, PLAIN);
}

static void depth_has_a_limit_above_2048(void **state) {
    (void)state;
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = PLAIN + 1;
    assert_int_equal(walk_from(PLAIN), WALK_END_TOO_DEEP);
    stack[2 * 2500 - 1] = START + 1;
    assert_int_equal(walk_from(PLAIN), WALK_END_COMPLETE);
    assert_int_equal(frame_count, 2501);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_call_at_the_very_end_of_a_function_keeps_its_rule, clear),
        cmocka_unit_test_setup(saved_registers_reach_the_callers_that_need_them, clear),
        cmocka_unit_test_setup(a_realigned_frame_is_found_through_memory, clear),
        cmocka_unit_test_setup(a_plt_stub_has_pushed_a_word_only_near_its_end, clear),
        cmocka_unit_test_setup(a_signal_frame_restores_every_register, clear),
        cmocka_unit_test_setup(a_signal_return_without_rules_is_known_by_its_code, clear),
        cmocka_unit_test_setup(clone_returns_in_the_parent_and_begins_a_stack_in_the_child, clear),
        cmocka_unit_test_setup(vfork_keeps_its_return_address_in_a_register, clear),
        cmocka_unit_test_setup(anonymous_code_is_walked_by_its_frame_pointer, clear),
        cmocka_unit_test_setup(each_failure_has_its_reason, clear),
        cmocka_unit_test_setup(depth_has_a_limit_above_2048, clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

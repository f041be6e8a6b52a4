// HotSpot's step on a hand-built code cache, and its instruction decoder against Zydis.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>
#include <string.h>

#include "walk/hotspot.h"

enum {
    CACHE = 0x10000,
    INTERPRETER = CACHE + 0x800,
    CALL_STUB_RETURN = CACHE + 0xc00,
    SEGMENT_MAP = 0x11000,
    STACK = 0x12000,
    MEMORY_SIZE = 0x3000,
    CODE = CACHE + 0x200,
    RETURN_SLOT = STACK + 0x800,
    CALLER_FP = STACK + 0x900,
    METHOD = 0x777000,
    FRAME_SIZE = 0x30,
};

static uint8_t memory[MEMORY_SIZE];
static struct walk the_walk;

WALK_INLINE bool walk_read(struct walk *walk, uint64_t address, void *buffer, uint32_t size) {
    (void)walk;
    if (address < CACHE || address - CACHE > MEMORY_SIZE - size)
        return false;
    memcpy(buffer, memory + (address - CACHE), size);
    return true;
}

WALK_FUNCTION int walk_find_code(struct walk *walk, uint64_t address, struct walk_code *code) {
    (void)walk, (void)address, (void)code;
    return WALK_CODE_UNKNOWN;
}

static void put(uint64_t address, uint64_t value) {
    memcpy(memory + (address - CACHE), &value, sizeof value);
}

// A method as C2 writes it, with a barrier's slow path out of line. `depth` is how far rsp is below the return
// address before the instruction runs, and `has_own_fp` whether rbp no longer holds the caller's.
static const struct instruction {
    const char *bytes;
    size_t length;
    uint64_t depth;
    bool has_own_fp;
} method[] = {
    {"\x89\x84\x24\x00\xc0\xfe\xff", 7, 0, false}, // mov [rsp - 0x14000], eax
    {"\x55", 1, 0, false},                         // push rbp
    {"\x48\x83\xec\x20", 4, 0x08, false},          // sub rsp, 0x20
    {"\x48\x8b\xee", 3, 0x28, false},              // mov rbp, rsi
    {"\xc5\xf9\xef\xc0", 4, 0x28, true},           // vpxor xmm0, xmm0, xmm0
    {"\x75\x13", 2, 0x28, true},                   // jne barrier
    {"\x48\x83\xc4\x20", 4, 0x28, true},           // add rsp, 0x20
    {"\x5d", 1, 0x08, true},                       // pop rbp
    {"\x49\x3b\xa7\x40\x03\x00\x00", 7, 0, false}, // cmp rsp, [r15 + 0x340]
    {"\x0f\x87\x40\x00\x00\x00", 6, 0, false},     // ja safepoint
    {"\xc3", 1, 0, false},                         // ret
    {"\x41\x52", 2, 0x28, true},                   // barrier: push r10
    {"\x48\x83\xec\x18", 4, 0x30, true},           // sub rsp, 0x18
    {"\xe8\x00\x10\x00\x00", 5, 0x48, true},       // call
    {"\x48\x8b\x54\x24\x08", 5, 0x48, true},       // mov rdx, [rsp + 8]
    {"\x48\x83\xc4\x18", 4, 0x48, true},           // add rsp, 0x18
    {"\x41\x5a", 2, 0x30, true},                   // pop r10
    {"\xe9\xd2\xff\xff\xff", 5, 0x28, true},       // jmp back
};

enum {
    INSTRUCTION_COUNT = sizeof method / sizeof method[0],
    PROLOGUE_SIZE = 12,
    AFTER_THE_CALL = 14,
};

static struct walk *build(size_t instruction) {
    const struct hotspot_layout layout = {
        .code_start = CACHE,
        .code_end = SEGMENT_MAP,
        .interpreter_start = INTERPRETER,
        .interpreter_end = INTERPRETER + 0x100,
        .call_stub_return = CALL_STUB_RETURN,
        .heaps = {{CACHE, SEGMENT_MAP, SEGMENT_MAP}},
        .blob = {0, 8, 16, 24, 32, 40, 48, 56, 64, 72},
        .nmethod_size = 200,
        .segment_shift = 7,
    };
    const uint64_t header[] = {0, 0x400, 200, FRAME_SIZE / 8, PROLOGUE_SIZE, CODE, METHOD, 5, 0x380, 0};
    memset(memory, 0, sizeof memory);
    memcpy(memory, header, sizeof header);
    for (int segment = 0; segment < 32; segment++)
        memory[SEGMENT_MAP - CACHE + segment] = (uint8_t)(segment < 8 ? segment : HOTSPOT_FREE_SEGMENT);
    // Old return addresses lie all over a real stack.
    for (uint64_t slot = STACK; slot < CALLER_FP; slot += 8)
        put(slot, INTERPRETER + 1);
    put(RETURN_SLOT, CALL_STUB_RETURN);
    if (method[instruction].depth > 0)
        put(RETURN_SLOT - 8, CALLER_FP);

    struct walk *walk = memset(&the_walk, 0, sizeof the_walk);
    walk->process.layout.hotspot = layout;
    walk->sp = RETURN_SLOT - method[instruction].depth;
    walk->fp = method[instruction].has_own_fp ? 12345 : CALLER_FP;
    for (size_t i = 0, address = CODE; i < INSTRUCTION_COUNT; address += method[i++].length) {
        memcpy(memory + (address - CACHE), method[i].bytes, method[i].length);
        if (i == instruction)
            walk->pc = address;
    }
    return walk;
}

static void assert_step_reaches_the_caller(struct walk *walk) {
    uint64_t pc = walk->pc;
    assert_int_equal(hotspot_step(walk), WALK_NEXT);
    assert_int_equal(walk->frame_count, 1);
    assert_int_equal(walk->frames[0].address, METHOD);
    assert_int_equal(walk->frames[0].detail, hotspot_code_place(0, pc - CACHE));
    assert_int_equal(walk->pc, CALL_STUB_RETURN);
    assert_int_equal(walk->sp, RETURN_SLOT + 8);
    assert_int_equal(walk->fp, CALLER_FP);
}

static void the_caller_is_found_from_every_instruction(void **state) {
    (void)state;
    for (size_t i = 0; i < INSTRUCTION_COUNT; i++)
        assert_step_reaches_the_caller(build(i));
}

static void the_caller_is_found_above_a_barriers_saved_registers(void **state) {
    (void)state;
    struct walk *walk = build(AFTER_THE_CALL);
    walk->is_return = true;
    assert_step_reaches_the_caller(walk);
}

static void a_return_address_outside_the_code_cache_ends_the_walk(void **state) {
    (void)state;
    struct walk *walk = build(4);
    put(RETURN_SLOT, 0x400000);
    assert_int_equal(hotspot_step(walk), WALK_STOP);
    assert_int_equal(walk->end, WALK_END_RUNTIME_FRAME);
}

static void a_pc_in_a_free_segment_gives_no_frame(void **state) {
    (void)state;
    struct walk *walk = build(0);
    walk->pc = CACHE + 0x600;
    assert_int_equal(hotspot_step(walk), WALK_STOP);
    assert_int_equal(walk->frame_count, 0);
}

// The C library's string functions hold the SSE, AVX and AVX-512 forms too.
static void instruction_lengths_agree_with_zydis(void **state) {
    (void)state;
    const uintptr_t functions[] = {(uintptr_t)memmove, (uintptr_t)strchr, (uintptr_t)strtok, (uintptr_t)strerror,
                                   (uintptr_t)ZydisDecoderInit};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t compared = 0;
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
        const uint8_t *code = (const uint8_t *)functions[i]; // NOLINT(performance-no-int-to-ptr)
        ZydisDecodedInstruction decoded;
        for (size_t at = 0; at < 4096; at += decoded.length, compared++) {
            if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, 15, &decoded)))
                break;
            memcpy(the_walk.state.hotspot.bytes, code + at, decoded.length);
            // Only padding has more prefixes than HotSpot writes.
            if (decoded.raw.prefix_count <= 4)
                assert_int_equal(hotspot_instruction_length(&the_walk, 0), decoded.length);
        }
    }
    assert_true(compared > 2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caller_is_found_from_every_instruction),
        cmocka_unit_test(the_caller_is_found_above_a_barriers_saved_registers),
        cmocka_unit_test(a_return_address_outside_the_code_cache_ends_the_walk),
        cmocka_unit_test(a_pc_in_a_free_segment_gives_no_frame),
        cmocka_unit_test(instruction_lengths_agree_with_zydis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

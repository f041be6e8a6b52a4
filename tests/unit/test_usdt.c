#include "engine/bpf/usdt.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    NONE = OPERAND_NO_REGISTER
};

static void assert_operand(const struct bpf_operand *actual, struct bpf_operand expected) {
    assert_int_equal(actual->offset, expected.offset);
    assert_int_equal(actual->kind, expected.kind);
    assert_int_equal(actual->reg, expected.reg);
    assert_int_equal(actual->index, expected.index);
    assert_int_equal(actual->scale, expected.scale);
    assert_int_equal(actual->size, expected.size);
    assert_int_equal(actual->is_signed, expected.is_signed);
}

static void every_form_is_read(void **state) {
    (void)state;
    struct bpf_operand operands[6];
    usdt_parse_operands("8@%r13  -4@%eax 1@-0x18(%rbp) -2@$-7 8@16(%rdi,%r8,4) 4@(%rsp)", operands, 6);
    assert_operand(&operands[0], (struct bpf_operand){0, OPERAND_REGISTER, WALK_R13, NONE, 0, 8, false});
    assert_operand(&operands[1], (struct bpf_operand){0, OPERAND_REGISTER, WALK_RAX, NONE, 0, 4, true});
    assert_operand(&operands[2], (struct bpf_operand){-24, OPERAND_MEMORY, WALK_RBP, NONE, 0, 1, false});
    assert_operand(&operands[3], (struct bpf_operand){-7, OPERAND_CONSTANT, NONE, NONE, 0, 2, true});
    assert_operand(&operands[4], (struct bpf_operand){16, OPERAND_MEMORY, WALK_RDI, WALK_R8, 2, 8, false});
    assert_operand(&operands[5], (struct bpf_operand){0, OPERAND_MEMORY, WALK_RSP, NONE, 0, 4, false});
}

static void an_unreadable_operand_is_zero_and_keeps_its_place(void **state) {
    (void)state;
    struct bpf_operand operands[7];
    usdt_parse_operands("4@flag(%rip) 8f@%xmm0 3@%rax 8@8(%rax,%rbx,3) 8@(%rax 8@%rsi", operands, 7);
    for (int i = 0; i < 7; i++) {
        bool is_readable = i == 5;
        assert_operand(&operands[i], (struct bpf_operand){0, is_readable ? OPERAND_REGISTER : OPERAND_CONSTANT,
                                                          is_readable ? WALK_RSI : NONE, NONE, 0, 8, false});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_read),
        cmocka_unit_test(an_unreadable_operand_is_zero_and_keeps_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

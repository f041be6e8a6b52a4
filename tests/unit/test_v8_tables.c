// V8's compact tables, as real processes held them, against what --print-opt-code said of the same code.
#include "runtime/v8/tables.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_position(struct v8_position position, int32_t offset, int32_t inlining) {
    assert_int_equal(position.offset, offset);
    assert_int_equal(position.inlining, inlining);
}

static void positions_with_a_sign_for_a_flag(void **state) {
    (void)state;
    struct str node_24 =
        STR("\x19\xc4\x01\x1d\x74\x2d\x84\x01\x39\xb7\x01\x17\x34\x55\x33\x0d\x34\x21\xb8\xfe\xff\xff\x0f");
    assert_position(v8_position_at(node_24, false, 0), 48, -1);
    assert_position(v8_position_at(node_24, false, 0x2e), 77, -1);
    assert_position(v8_position_at(node_24, false, 0x2f), 110, -1);
    assert_position(v8_position_at(node_24, false, 0x1000), 27, 0);
    assert_position(v8_position_at(str_head(node_24, node_24.length - 1), false, 0x1000), 77, -1);
    assert_position(v8_position_at(STR(""), false, 0), -1, -1);
}

static void positions_with_two_flags(void **state) {
    (void)state;
    struct str node_26 = STR("\x32\xc4\x01\x3a\x74\x5a\x84\x01\x72\xb7\x01\xee\x01\x34\x42\xb8\xfe\xff\xff\x0f");
    assert_position(v8_position_at(node_26, true, 0x4b), 64, -1);
    assert_position(v8_position_at(node_26, true, 0x95), 77, -1);
    assert_position(v8_position_at(node_26, true, 0x96), 27, 0);
}

static void baseline_code_maps_to_wide_bytecode(void **state) {
    (void)state;
    // Four prefixes and two bytecodes, at three scales. The program is: 4, Wide 5, ExtraWide 5, 4.
    struct str sizes = STR("\1\1\1\1\1\2"
                           "\1\1\1\1\1\3"
                           "\1\1\1\1\1\5");
    struct str bytecode = STR("\4"
                              "\0\5xx"
                              "\1\5xxxx"
                              "\4");
    struct str table = STR("\x10\x02\x80\x01\x04\x04");
    assert_int_equal(v8_baseline_bytecode_offset(table, bytecode, sizes, 15), -1);
    assert_int_equal(v8_baseline_bytecode_offset(table, bytecode, sizes, 16), 0);
    assert_int_equal(v8_baseline_bytecode_offset(table, bytecode, sizes, 145), 1);
    assert_int_equal(v8_baseline_bytecode_offset(table, bytecode, sizes, 146), 5);
    assert_int_equal(v8_baseline_bytecode_offset(table, bytecode, sizes, 150), 11);
    assert_int_equal(v8_baseline_bytecode_offset(table, bytecode, sizes, 154), -1);
}

static void deoptimisation_exits_follow_a_long_jump(void **state) {
    (void)state;
    struct str forwards = STR("\x33\x0a\x53\x05\x64\x33\x09\x5c\x33\x09\x80\x33\x09"
                              "\x3f\x16\x4d\0\0\0\x43\0\xff\xff\xff\xff\x47\0\x25\x4b\0\0\0\0\0"
                              "\x3f\x04\x1b\0\0\0\x43\0\0\0\0\0\x47\0\x2c\x4b\0\x01\0\0\0");
    char bytes[64];
    for (size_t i = 0; i < forwards.length; i++)
        bytes[i] = forwards.data[forwards.length - 1 - i];
    struct str node_22 = {bytes, forwards.length};
    struct v8_relocation_modes modes = {15, 20, false};
    const uint64_t first_exit = 0x1cb;
    assert_int_equal(v8_deopt_exit_at(node_22, modes, first_exit).reason, -1);
    assert_int_equal(v8_deopt_exit_at(node_22, modes, first_exit + 4).reason, 0x25);
    assert_position(v8_deopt_exit_at(node_22, modes, first_exit + 4).position, 0x4d, -1);
    assert_position(v8_deopt_exit_at(node_22, modes, first_exit + 8).position, 0x1b, 0);
    modes.is_after_call = true;
    assert_int_equal(v8_deopt_exit_at(node_22, modes, first_exit + 4).reason, 0x2c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(positions_with_a_sign_for_a_flag),
        cmocka_unit_test(positions_with_two_flags),
        cmocka_unit_test(baseline_code_maps_to_wide_bytecode),
        cmocka_unit_test(deoptimisation_exits_follow_a_long_jump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

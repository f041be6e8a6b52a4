// Rules worked out from instructions alone, against those that the compiler wrote for the same code.
#include "object/parse/unwind_builder.h"
#include "walk/walk.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

struct rows {
    struct table_writer table;
    const struct unwind_row *items;
    size_t count;
};

static struct rows finish(struct unwind_builder *builder) {
    struct rows rows = {0};
    unwind_write(builder, &rows.table);
    rows.items = (const struct unwind_row *)rows.table.arrays[UNWIND_ROWS].data;
    rows.count = rows.table.arrays[UNWIND_ROWS].length / sizeof(struct unwind_row);
    return rows;
}

static struct rows infer(uint64_t address, struct cursor code) {
    struct unwind_builder builder = {0};
    unwind_add_bare_code(&builder, &(struct bare_code){address, code, 0, &(u64_vector){0}});
    return finish(&builder);
}

static void expect_offsets(struct str code, const int *offsets) {
    struct rows rows = infer(0x1000, cursor_over(code.data, code.length));
    for (size_t i = 0; i < code.length; i++) {
        struct unwind_rule rule = unwind_rows_find(rows.items, rows.count, 0x1000 + i);
        assert_int_equal(rule.kind, UNWIND_OFFSET);
        assert_int_equal(rule.offset, offsets[i]);
    }
    table_writer_free(&rows.table);
}

static void follows_pushes_past_an_early_return(void **state) {
    (void)state;
    // push %rbx; je 1f; pop %rbx; ret; 1: push %rax; pop %rax; pop %rbx; ret
    expect_offsets(STR("\x53\x74\x02\x5b\xc3\x50\x58\x5b\xc3"), (int[]){8, 16, 16, 16, 8, 16, 24, 16, 8});
}

static void gives_a_switch_case_the_frame_of_its_jump(void **state) {
    (void)state;
    // push %rbx; jmp *%rax; cltd; pop %rbx; ret
    expect_offsets(STR("\x53\xff\xe0\x99\x5b\xc3"), (int[]){8, 16, 16, 16, 16, 8});
}

static void stops_at_a_call_that_does_not_return(void **state) {
    (void)state;
    // push %rax; call *%rax; and then the next function: cltd; ret
    expect_offsets(STR("\x50\xff\xd0\x99\xc3"), (int[]){8, 16, 16, 8, 8});
}

// No symbols are given, so even the starts of functions must be found.
static void compare_with_cfi(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    struct elf_file file;
    assert_null(elf_file_open(&file, fd));
    const struct elf_section *text = elf_find_section(&file, ".text");
    struct unwind_builder builder = {0};
    unwind_add_eh_frame(&builder, &file);
    struct rows truth = finish(&builder), found = infer(text->header.sh_addr, elf_section_bytes(&file, text));
    size_t total = 0, right = 0, wrong = 0;
    for (const struct unwind_row *row = truth.items; row + 1 < truth.items + truth.count; row++) {
        if (row->rule.kind != UNWIND_OFFSET || row->pc - text->header.sh_addr >= text->header.sh_size)
            continue;
        for (uint32_t pc = row->pc; pc < row[1].pc; pc++) {
            struct unwind_rule rule = unwind_rows_find(found.items, found.count, pc);
            bool is_comparable = rule.kind == UNWIND_OFFSET && rule.reg == row->rule.reg;
            total++;
            right += is_comparable && rule.offset == row->rule.offset;
            wrong += rule.kind == UNWIND_OUTERMOST || (is_comparable && rule.offset != row->rule.offset);
        }
    }
    print_message("%s: of %zu bytes, %zu have the compiler's rule and %zu another\n", path, total, right, wrong);
    assert_true(total > 10000);
    assert_true(right > total * 90 / 100);
    assert_true(wrong < total / 100);
    table_writer_free(&truth.table);
    table_writer_free(&found.table);
    elf_file_close(&file);
}

static void agrees_with_the_compiler_on_real_programs(void **state) {
    (void)state;
    compare_with_cfi("/usr/bin/sort");
    compare_with_cfi("/bin/bash");
    compare_with_cfi("/lib/x86_64-linux-gnu/libc.so.6");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_pushes_past_an_early_return),
        cmocka_unit_test(gives_a_switch_case_the_frame_of_its_jump),
        cmocka_unit_test(stops_at_a_call_that_does_not_return),
        cmocka_unit_test(agrees_with_the_compiler_on_real_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Names as their languages write them, and the listings that JIT compilers keep.
#include "object/parse/demangle.h"
#include "runtime/jitmap/dotnet_name.h"
#include "runtime/jitmap/readers.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void symbols_are_demangled_without_parameters(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"_ZN4SlotIiE4fireERKi", "Slot<int>::fire"},
        {"_ZN4shop4nameB5cxx11Ev.cold", "shop::name"},
        {"_Z3maxIdET_S0_S0_.isra.0", "max<double>"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZN6ledger4main17h0123456789abcdefE.llvm.42", "ledger::main"},
        {"_RNvNtCs1234_6ledger8accounts6settle", "ledger::accounts::settle"},
        {"parse.constprop.0.isra.0", "parse"},
        {"main.partition", "main.partition"},
        {"_Zgarbage", "_Zgarbage"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_BUFFER struct buffer name = {0};
        demangle(cases[i][0], &name);
        assert_string_equal(buffer_text(&name), cases[i][1]);
    }
}

static void dotnet_names_lose_their_signatures(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"void [shop] Shop.Program::Main()[QuickJitted]", "Shop.Program.Main", "shop"},
        {"instance class [System.Runtime]System.String[] [shop] Shop.Cart`1+Line[System.Int32[]]::get_Parts(int32)",
         "Shop.Cart.Line<System.Int32[]>.get_Parts", "shop"},
        {"stub Allocate<Precode>", "stub Allocate<Precode>", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_BUFFER struct buffer text = {0};
        struct named_frame frame = {.function = cases[i][0], .module = ""};
        dotnet_rename(&frame, &text);
        assert_string_equal(frame.function, cases[i][1]);
        assert_string_equal(frame.module, cases[i][2]);
    }
}

static const char *name_at(const struct code_map *map, uint64_t address, uint64_t time) {
    bool is_reused;
    const struct code_entry *entry = code_map_find(map, address, time, &is_reused);
    return entry ? entry->name : "nothing";
}

static void a_perf_map_reads_the_same_however_it_was_saved(void **state) {
    (void)state;
    struct code_map map = {0};
    struct str text = STR("\xef\xbb\xbf"
                          "1000 10 first one\r\n\nnot a line\n0x1ff8\t0x10\t second \n3000 10 unfini");
    assert_int_equal(perf_map_read(text, (struct time_span){0, 100}, &map), text.length - strlen("3000 10 unfini"));
    assert_string_equal(name_at(&map, 0x100f, 200), "first one");
    assert_string_equal(name_at(&map, 0x1010, 200), "nothing");
    assert_string_equal(name_at(&map, 0x2007, 200), "second");
    assert_string_equal(name_at(&map, 0x3000, 200), "nothing");
    code_map_free(&map);
}

static void add_record(struct buffer *dump, uint32_t type, uint64_t time, const uint64_t words[6], struct str tail) {
    buffer_add_number(dump, type, 4);
    buffer_add_number(dump, 16 + 6 * sizeof(*words) + tail.length, 4);
    buffer_add_number(dump, time, 8);
    buffer_add_bytes(dump, words, 6 * sizeof(*words));
    buffer_add_str(dump, tail);
}

static void a_jitdump_follows_moves_and_reuse_a_byte_at_a_time(void **state) {
    (void)state;
    AUTO_BUFFER struct buffer dump = {0};
    buffer_add_bytes(&dump, (uint32_t[10]){0x4a695444, 1, 40}, 40);
    // A load's sixth word is its name.
    add_record(&dump, 0, 10, (uint64_t[]){0, 0, 0x1000, 0x20, 1, 'a'}, STR("code"));
    add_record(&dump, 1, 20, (uint64_t[]){0, 0, 0x1000, 0x5000, 0x20, 1}, STR(""));
    add_record(&dump, 99, 25, (uint64_t[6]){0}, STR("a kind from the future"));
    add_record(&dump, 0, 30, (uint64_t[]){0, 0, 0x1010, 0x20, 2, 'b'}, STR("code"));
    struct code_map map = {0};
    struct jitdump_reader reader = {0};
    for (size_t done = 0, end = 0; end <= dump.length; end++)
        done += jitdump_read(&reader, str_between(dump.data + done, dump.data + end), (struct time_span){0, 99}, &map);
    assert_string_equal(name_at(&map, 0x1018, 15), "a");
    assert_string_equal(name_at(&map, 0x1018, 35), "b");
    assert_string_equal(name_at(&map, 0x5018, 35), "a");
    code_map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_demangled_without_parameters),
        cmocka_unit_test(dotnet_names_lose_their_signatures),
        cmocka_unit_test(a_perf_map_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_jitdump_follows_moves_and_reuse_a_byte_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

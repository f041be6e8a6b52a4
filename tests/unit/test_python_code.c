// CPython's line tables and the qualified names that are read off source files.
#include "runtime/python/lines.h"
#include "runtime/python/scopes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_scopes(const char *source, const char *name, uint32_t line, const char *expected) {
    AUTO_BUFFER struct buffer out = {0};
    python_add_scopes(str_from(source), str_from(name), line, &out);
    assert_string_equal(buffer_text(&out), expected);
}

static void scopes_follow_indentation(void **state) {
    (void)state;
    const char *source = "class Outer(Base,\n"
                         "  Other):\n"
                         "    '''Text that looks like code:\n"
                         "def decoy():\n"
                         "    '''\n"
                         "# a comment at the margin: don't\n"
                         "    @property\n"
                         "    async def fetch(self, close=')'):\n"
                         "        def inner(): pass\n"
                         "        return [x for x in y]\n"
                         "\n"
                         "def top():\n"
                         "    pass";
    assert_scopes(source, "fetch", 7, "Outer.");
    assert_scopes(source, "inner", 9, "Outer.fetch.<locals>.");
    assert_scopes(source, "<listcomp>", 10, "Outer.fetch.<locals>.");
    assert_scopes(source, "top", 12, "");
}

static void scopes_read_any_way_of_saving(void **state) {
    (void)state;
    assert_scopes("\xef\xbb\xbf"
                  "class A:\r\n\tx = 1\r\n\tdef f(self):\r\n\t\tpass\r\n",
                  "f", 3, "A.");
    assert_scopes("class A:\r  def f(self): pass", "f", 2, "A.");
}

static void an_edited_source_adds_no_scopes(void **state) {
    (void)state;
    assert_scopes("class A:\n    def other(self):\n        pass\n", "f", 2, "");
    assert_scopes("class A:\n    x = 1\n", "<lambda>", 40, "");
}

// Each table says: 4 bytes of code on the line after the first, then 4 bytes 200 lines further, then back by 3.
static void lines_in_each_format(void **state) {
    (void)state;
    const struct {
        unsigned minor;
        struct str table;
        int32_t unit;
    } formats[] = {
        {9, STR("\x00\x01\x04\x7f\x00\x49\x04\xfd"), 1},
        {10, STR("\x04\x01\x00\x7f\x04\x49\x04\xfd"), 2},
        {12, STR("\xd9\x00\x00\xe9\x50\x06\xe9\x07"), 1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        assert_int_equal(python_line_at(formats[i].minor, formats[i].table, 10, -1), 10);
        assert_int_equal(python_line_at(formats[i].minor, formats[i].table, 10, 2 / formats[i].unit), 11);
        assert_int_equal(python_line_at(formats[i].minor, formats[i].table, 10, 4 / formats[i].unit), 211);
        assert_int_equal(python_line_at(formats[i].minor, formats[i].table, 10, 8 / formats[i].unit), 208);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scopes_follow_indentation),
        cmocka_unit_test(scopes_read_any_way_of_saving),
        cmocka_unit_test(an_edited_source_adds_no_scopes),
        cmocka_unit_test(lines_in_each_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

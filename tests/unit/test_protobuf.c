// The wire format against the examples of its specification, and URLs against the forms that users type.
#include <setjmp.h>
#include <stdarg.h>

#include "codec/protobuf.h"
#include "codec/url.h"

#include <cmocka.h>

static void writes_the_specifications_examples(void **state) {
    (void)state;
    AUTO_BUFFER struct buffer out = {0};
    size_t start = proto_begin(&out, 3);
    proto_add_varint(&out, 1, 150);
    proto_end(&out, start);
    proto_add_string(&out, 2, STR("testing"));
    proto_add_varint(&out, 4, 0);
    assert_true(str_equal(buffer_str(&out), STR("\x1a\x03\x08\x96\x01\x12\x07testing")));
}

static void a_nested_message_may_outgrow_each_size_of_length(void **state) {
    (void)state;
    static const size_t lengths[] = {0, 127, 128, 16383, 16384, 1 << 21};
    for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
        AUTO_BUFFER struct buffer contents = {0};
        AUTO_BUFFER struct buffer nested = {0};
        AUTO_BUFFER struct buffer direct = {0};
        for (size_t n = 0; n < lengths[i]; n++)
            buffer_add_char(&contents, (char)(n % 101));
        size_t start = proto_begin(&nested, 1000);
        buffer_add_str(&nested, buffer_str(&contents));
        proto_end(&nested, start);
        proto_add_bytes(&direct, 1000, buffer_str(&contents));
        assert_true(str_equal(buffer_str(&nested), buffer_str(&direct)));
    }
}

static void repeated_numbers_are_read_packed_or_not(void **state) {
    (void)state;
    struct cursor message = proto_open(STR("\x32\x03\x03\x8e\x02\x30\x9e\xa7\x05"));
    AUTO_VECTOR u64_vector values = {0};
    for (struct proto_field field; proto_next(&message, &field);)
        proto_collect_varints(&message, &field, &values);
    const uint64_t expected[] = {3, 270, 86942};
    assert_false(message.failed);
    assert_int_equal(values.count, ARRAY_SIZE(expected));
    assert_memory_equal(values.items, expected, sizeof(expected));
}

static void a_malformed_message_fails(void **state) {
    (void)state;
    const struct str messages[] = {STR("\x08\x96"), STR("\x12\x07test"), STR("\x00\x01"), STR("\x0b"), STR("\x09\x01")};
    for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
        assert_false(proto_read_numbers(messages[i], &(uint64_t){0}, 1));
}

static void a_url_keeps_its_parts_and_hides_its_password(void **state) {
    (void)state;
    const char *url = "https://me:p@ss@[::1]:4040/wick/?key=secret#top";
    assert_true(host_is_loopback(url_split(str_from(url)).host));
    AUTO_FREE char *shown = url_for_display(url);
    assert_string_equal(shown, "https://[::1]:4040/wick");
    AUTO_BUFFER struct buffer joined = {0};
    url_join(&joined, url, "/api");
    url_add_parameter(&joined, "label", STR("a=b&c \xc3\xa9"));
    assert_string_equal(buffer_text(&joined),
                        "https://me:p@ss@[::1]:4040/wick/api?key=secret&label=a%3Db%26c%20%C3%A9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_the_specifications_examples),
        cmocka_unit_test(a_nested_message_may_outgrow_each_size_of_length),
        cmocka_unit_test(repeated_numbers_are_read_packed_or_not),
        cmocka_unit_test(a_malformed_message_fails),
        cmocka_unit_test(a_url_keeps_its_parts_and_hides_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

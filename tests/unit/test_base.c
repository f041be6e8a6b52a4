#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/scan.h"
#include "base/text_hash.h"
#include "base/units.h"
#include "codec/json_reader.h"
#include "codec/json_writer.h"
#include "codec/markup.h"

static void a_map_agrees_with_an_array(void **state) {
    (void)state;
    enum {
        KEYS = 300
    };
    uint64_t expected[KEYS] = {0};
    CLEANUP(map_free) struct map map = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = hash_u64(step) % KEYS;
        if (step % 3)
            map_put(&map, key, step);
        else
            assert_int_equal(map_remove(&map, key), expected[key] != 0);
        expected[key] = step % 3 ? step : 0;
        assert_int_equal(map_get(&map, step % KEYS), expected[step % KEYS]);
    }
    size_t count = 0;
    MAP_FOR_EACH(entry, &map)
        count += entry->value == expected[entry->key];
    assert_int_equal(count, map.count);
}

static void the_scanners_agree_at_every_offset(void **state) {
    (void)state;
    char text[400];
    for (size_t end = 1; end < sizeof(text); end++) {
        for (size_t i = 0; i < sizeof(text); i++)
            text[i] = "\tab\n"[i % 4];
        text[end - 1] = text[end] = '\n';
        assert_int_equal(scanner_best()->end_of_tabbed_lines((struct str){text, sizeof(text)}),
                         scanner_portable.end_of_tabbed_lines((struct str){text, sizeof(text)}));
        assert_int_equal(scanner_best()->hash(text, end, 1), scanner_portable.hash(text, end, 1));
    }
}

static void ranks_follow_byte_order(void **state) {
    (void)state;
    CLEANUP(interner_free) struct interner names = {0};
    for (uint64_t step = 0; step < 3000; step++) {
        char text[40] = {0};
        uint64_t choice = hash_u64(step);
        size_t length = choice % sizeof(text);
        for (size_t i = length - MIN(length, 4); i < length; i++)
            text[i] = "\0a\xff"[(choice >> (8 + i)) % 3];
        interner_add(&names, (struct str){text, length}, NULL);
    }
    AUTO_FREE uint32_t *ranks = interner_ranks(&names);
    for (uint32_t a = 0; a < names.entries.count; a++) {
        uint32_t earlier = 0;
        for (uint32_t b = 0; b < names.entries.count; b++)
            earlier += str_compare(interner_get(&names, b), interner_get(&names, a)) < 0;
        assert_int_equal(ranks[a], earlier);
    }
}

static void every_byte_and_place_counts_in_a_hash_of_text(void **state) {
    (void)state;
    CLEANUP(map_free) struct map seen = {0};
    char text[150];
    memset(text, 'a', sizeof(text));
    size_t count = 0;
    for (size_t length = 1; length <= sizeof(text); length++) {
        for (size_t place = 0; place < length; place++) {
            for (text[place] = 'b'; text[place] < 'k'; text[place]++, count++)
                map_put(&seen, hash_text((struct str){text, length}, 0), 1);
            text[place] = 'a';
        }
    }
    assert_int_equal(seen.count, count);
}

static void a_byte_is_escaped_alike_at_every_place(void **state) {
    (void)state;
    for (int byte = 0; byte < 256; byte++) {
        AUTO_BUFFER struct buffer alone = {0};
        markup_escape(&alone, (struct str){&(char){(char)byte}, 1});
        for (size_t place = 0; place < 16; place++) {
            char text[] = "abcdefghijklmnop";
            text[place] = (char)byte;
            AUTO_BUFFER struct buffer out = {0};
            markup_escape(&out, (struct str){text, 16});
            assert_int_equal(out.length, 15 + alone.length);
            assert_memory_equal(out.data + place, alone.data, alone.length);
        }
    }
}

static void a_vector_keeps_its_items_through_every_way_of_growing(void **state) {
    (void)state;
    AUTO_VECTOR u64_vector numbers = {0};
    size_t count = 3 * (size_t)MOST_COPIED_BYTES / sizeof(uint64_t);
    for (size_t i = 0; i < count; i++)
        vector_push(&numbers, i);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += numbers.items[i] == i;
    assert_int_equal(kept, count);
}

static void durations_sizes_and_times_parse(void **state) {
    (void)state;
    int64_t time = 0;
    uint64_t size = 0;
    assert_null(parse_duration("1h30m", &time));
    assert_int_equal(time, 90 * MINUTE);
    assert_null(parse_size("1.5MiB", &size));
    assert_int_equal(size, 3 << 19);
    struct error *error = parse_duration("10x", &time);
    assert_int_equal(error->kind, ERROR_USAGE);
    error_free(error);
    assert_true(parse_timestamp(STR("2026-01-31T03:00:00.25+01:30"), &time));
    assert_string_equal(format_timestamp(time).text, "2026-01-31T01:30:00.250Z");
    assert_false(parse_timestamp(STR("2026-02-30"), &time));
    assert_string_equal(format_count(1234567.5L).text, "1,234,567.5");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void json_text_survives_a_trip(void **state) {
    (void)state;
    struct str text = STR("\"\\\0\x1b</script>é😀");
    AUTO_BUFFER struct buffer out = {0};
    json_string(&(struct json_writer){&out}, text);
    assert_false(str_contains(buffer_str(&out), "<"));
    AUTO_JSON_READER struct json_reader json = json_reader_over(buffer_str(&out));
    assert_true(str_equal(json_read_string(&json), text));
    AUTO_JSON_READER struct json_reader pair = json_reader_over(STR("\"\\ud83d\\ude00\\ud83d\""));
    assert_true(str_is(json_read_string(&pair), "😀\xef\xbf\xbd"));
}

static void a_number_at_a_cut_is_not_trusted(void **state) {
    (void)state;
    AUTO_JSON_READER struct json_reader json = json_reader_over(STR("[12, 34"));
    int64_t sum = 0;
    for (bool more = json_enter_array(&json); more && json_next_item(&json);)
        sum += json_read_integer(&json);
    assert_int_equal(sum, 12);
    assert_true(json.is_cut);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(the_scanners_agree_at_every_offset),
        cmocka_unit_test(durations_sizes_and_times_parse),
        cmocka_unit_test(json_text_survives_a_trip),
        cmocka_unit_test(ranks_follow_byte_order),
        cmocka_unit_test(every_byte_and_place_counts_in_a_hash_of_text),
        cmocka_unit_test(a_byte_is_escaped_alike_at_every_place),
        cmocka_unit_test(a_vector_keeps_its_items_through_every_way_of_growing),
        cmocka_unit_test(a_number_at_a_cut_is_not_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

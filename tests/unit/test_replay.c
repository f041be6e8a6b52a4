// Replays every snapshot in tests/snapshots through the natively compiled walker.
#include "base/file.h"
#include "base/memory.h"
#include "engine/replay/snapshot.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct replay replay;

static void assert_succeeds(struct error *error) {
    if (error)
        fail_msg("%s", error->message);
}

// Without the comments, which hold the frames' names.
static void read_expected(const char *snapshot_path, struct buffer *expected) {
    struct str stem = str_from(snapshot_path);
    str_take_suffix(&stem, ".snapshot");
    AUTO_FREE char *path = xasprintf("%.*s.frames", STR_ARG(stem));
    AUTO_BUFFER struct buffer file = {0};
    assert_succeeds(read_file(path, SIZE_MAX / 2, &file));
    for (struct str rest = buffer_str(&file); rest.length > 0;) {
        struct str line = str_take_until(&rest, '\n');
        line = str_trim(str_take_until(&line, '#'));
        if (line.length > 0)
            buffer_printf(expected, "%.*s\n", STR_ARG(line));
    }
}

static void replays_to_its_frames(void **path) {
    struct snapshot snapshot;
    assert_succeeds(snapshot_load(*path, &snapshot));
    snapshot_replay(&snapshot, &replay);
    AUTO_BUFFER struct buffer actual = {0};
    for (size_t i = 0; i < replay.frame_count; i++) {
        snapshot_describe_frame(&replay.frames[i], &actual);
        buffer_add_char(&actual, '\n');
    }
    buffer_printf(&actual, "%s\n", walk_end_name(replay.end));
    AUTO_BUFFER struct buffer expected = {0};
    read_expected(*path, &expected);
    assert_string_equal(buffer_text(&actual), buffer_text(&expected));

    // With its memory gone, the walk must say that it is not whole.
    map_clear(&snapshot.words);
    snapshot_replay(&snapshot, &replay);
    assert_int_not_equal(replay.end, WALK_END_COMPLETE);
    snapshot_free(&snapshot);
}

int main(void) {
    glob_t found;
    if (glob(WICK_SOURCE_DIR "/tests/snapshots/*.snapshot", 0, NULL, &found) != 0)
        return 1;
    AUTO_FREE struct CMUnitTest *tests = xcalloc(found.gl_pathc, sizeof *tests);
    for (size_t i = 0; i < found.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){.name = strrchr(found.gl_pathv[i], '/') + 1,
                                       .test_func = replays_to_its_frames,
                                       .initial_state = found.gl_pathv[i]};
    int failures = _cmocka_run_group_tests("snapshots", tests, found.gl_pathc, NULL, NULL);
    globfree(&found);
    return failures;
}

// The ring's promises: its limits, and that nothing is lost or counted twice whenever a writer dies or a reader looks.
#include "store/ring_snapshots.h"

#include "base/hash.h"
#include "format/wick.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmocka.h>

enum {
    CHUNK_SAMPLES = 20
};

static const struct ring_limits roomy = {.max_age = HOUR, .max_size = 64 << 20, .seal_interval = HOUR};
static char folder[64];
static uint64_t folder_size;

static int make_folder(void **state) {
    (void)state;
    strcpy(folder, "/tmp/wick-ring-XXXXXX");
    return mkdtemp(folder) ? 0 : 1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int add_size(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)path, (void)place;
    folder_size += type == FTW_F ? (uint64_t)status->st_size : 0;
    return 0;
}

static uint64_t size_of(const char *path) {
    folder_size = 0;
    nftw(path, add_size, 8, FTW_PHYS);
    return folder_size;
}

// Every sample of a chunk weighs the chunk's serial number, from 1.
static void add_chunk(struct ring_writer *ring, uint64_t serial, int64_t time) {
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    profile->has_wall_clock = true;
    kind_id kind = profile_add_kind(profile, STR("cpu"), STR(UNIT_NANOSECONDS));
    for (uint64_t i = 0; i < CHUNK_SAMPLES; i++) {
        char name[32];
        snprintf(name, sizeof name, "f%llx", (unsigned long long)hash_u64(serial * CHUNK_SAMPLES + i));
        frame_id frame = profile_add_named_frame(profile, str_from(name), FRAME_NATIVE, ROLE_CODE);
        stack_id stack = profile_push(profile, ROOT_STACK, frame);
        profile_add_sample(profile,
                           (struct sample){.time = time, .stack = stack, .weight = serial, .count = 1, .kind = kind});
    }
    ring_writer_add(ring, profile);
}

static void add_now(struct ring_writer *ring, uint64_t serial) {
    add_chunk(ring, serial, clock_ns(CLOCK_REALTIME));
}

struct serials {
    uint64_t first, last, count;
};

// Also checks that each chunk is there exactly once.
static struct serials read_serials(const struct read_options *options) {
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    assert_null(ring_read(folder, options, profile));
    struct map counts = {0};
    VECTOR_FOR_EACH(sample, &profile->samples)
        ++*map_insert(&counts, (uint64_t)sample->weight, NULL);
    struct serials found = {.first = UINT64_MAX, .count = counts.count};
    MAP_FOR_EACH(entry, &counts) {
        assert_int_equal(entry->value, CHUNK_SAMPLES);
        found.first = MIN(found.first, entry->key);
        found.last = MAX(found.last, entry->key);
    }
    map_free(&counts);
    return found;
}

static struct serials read_all(void) {
    return read_serials(&(struct read_options){0});
}

static void the_size_limit_always_holds_and_the_newest_are_kept(void **state) {
    (void)state;
    CLEANUP(ring_writer_free) struct ring_writer ring = {0};
    const uint64_t limit = 40000;
    assert_null(ring_writer_open(&ring, folder, (struct ring_limits){HOUR, limit, HOUR}));
    for (uint64_t serial = 1; serial <= 300; serial++) {
        add_now(&ring, serial);
        assert_in_range(size_of(folder), serial > 200 ? limit / 2 : 1, limit);
    }
    struct serials kept = read_all();
    assert_true(kept.first > 1);
    assert_int_equal(kept.last, 300);
    assert_int_equal(kept.count, kept.last - kept.first + 1);
}

static void add_sealed(uint64_t serial, int64_t time) {
    CLEANUP(ring_writer_free) struct ring_writer ring = {0};
    assert_null(ring_writer_open(&ring, folder, roomy));
    add_chunk(&ring, serial, time);
    assert_null(ring_writer_finish(&ring));
}

static void a_new_agent_applies_its_age_limit_and_readers_skip_by_time(void **state) {
    (void)state;
    int64_t now = clock_ns(CLOCK_REALTIME);
    for (int64_t serial = 1; serial <= 5; serial++)
        add_sealed((uint64_t)serial, now - (6 - serial) * 10 * MINUTE);
    struct serials middle = read_serials(
        &(struct read_options){.has_time_range = true, .since = now - 35 * MINUTE, .until = now - 15 * MINUTE});
    assert_int_equal(middle.first, 3);
    assert_int_equal(middle.last, 4);
    CLEANUP(ring_writer_free) struct ring_writer ring = {0};
    assert_null(ring_writer_open(&ring, folder, (struct ring_limits){25 * MINUTE, roomy.max_size, HOUR}));
    assert_int_equal(read_all().first, 4);
}

// Writes until it is killed, sealing every few chunks, and reports each serial number that it has stored.
static _Noreturn void write_for_ever(uint64_t serial, int reports) {
    struct ring_writer ring;
    if (ring_writer_open(&ring, folder, roomy))
        _exit(1);
    for (;; serial++) {
        ring.limits.seal_interval = serial % 3 ? HOUR : 0;
        add_now(&ring, serial);
        if (write(reports, &serial, sizeof serial) != sizeof serial)
            _exit(1);
    }
}

static pid_t start_writer(uint64_t serial, int *reports) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        write_for_ever(serial, ends[1]);
    }
    close(ends[1]);
    *reports = ends[0];
    return pid;
}

static void killing_the_writer_at_any_moment_loses_no_stored_chunk(void **state) {
    (void)state;
    uint64_t stored = 0;
    for (uint64_t round = 0; round < 40; round++) {
        AUTO_CLOSE int reports = -1;
        pid_t writer = start_writer(stored + 1, &reports);
        assert_int_equal(read(reports, &stored, sizeof stored), sizeof stored);
        usleep((useconds_t)(hash_u64(round) % 3000));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        while (read(reports, &stored, sizeof stored) > 0)
            continue;
        struct serials kept = read_all();
        assert_int_equal(kept.count, kept.last);
        assert_in_range(kept.last, stored, stored + 1);
        stored = kept.last;
    }
}

static void a_reader_sees_each_chunk_once_while_segments_are_sealed(void **state) {
    (void)state;
    AUTO_CLOSE int reports = -1;
    pid_t writer = start_writer(1, &reports);
    for (uint64_t stored = 0; stored < 100;) {
        uint64_t latest[256];
        ssize_t size = read(reports, latest, sizeof latest);
        assert_true(size > 0);
        stored = latest[(size_t)size / sizeof *latest - 1];
        struct serials seen = read_all();
        assert_true(seen.last >= stored);
        assert_int_equal(seen.count, seen.last);
    }
    kill(writer, SIGKILL);
    waitpid(writer, NULL, 0);
}

static void limit_file_size(rlim_t size) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIN(size, limit.rlim_max);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void chunks_that_cannot_be_written_wait_for_their_turn(void **state) {
    (void)state;
    CLEANUP(ring_writer_free) struct ring_writer ring = {0};
    assert_null(ring_writer_open(&ring, folder, roomy));
    add_now(&ring, 1);
    limit_file_size(100);
    add_now(&ring, 2);
    add_now(&ring, 3);
    limit_file_size(RLIM_INFINITY);
    assert_int_equal(read_all().count, 1);
    add_now(&ring, 4);
    assert_int_equal(read_all().count, 4);
}

static void a_damaged_segment_costs_only_itself(void **state) {
    (void)state;
    for (uint64_t serial = 1; serial <= 3; serial++)
        add_sealed(serial, clock_ns(CLOCK_REALTIME));
    AUTO_CLOSE int opened = open(folder, O_RDONLY | O_DIRECTORY);
    AUTO_VECTOR ring_segment_list segments = {0};
    assert_null(ring_list(opened, &segments));
    AUTO_CLOSE int file = openat(opened, ring_segment_name(segments.items[1]).text, O_WRONLY);
    assert_int_equal(pwrite(file, "damage", 6, 20), 6);
    struct serials kept = read_all();
    assert_true(kept.first == 1 && kept.last == 3 && kept.count == 2);
}

static void snapshots_keep_to_their_own_limit(void **state) {
    (void)state;
    CLEANUP(ring_writer_free) struct ring_writer ring = {0};
    assert_null(ring_writer_open(&ring, folder, (struct ring_limits){HOUR, roomy.max_size, 0}));
    const struct snapshot_limits limits = {.window = HOUR, .max_size = 3000};
    AUTO_FREE char *snapshots = xasprintf("%s/snapshots", folder);
    for (uint64_t serial = 1; serial <= 12; serial++) {
        add_now(&ring, serial);
        AUTO_FREE char *path = NULL;
        assert_null(ring_snapshot(&ring, limits, "crash-../a b", &path));
        assert_true(str_ends_with(str_from(path), "Z-crash-.._a_b.wick"));
        assert_in_range(size_of(path), WICK_HEADER_BYTES, limits.max_size);
        assert_in_range(size_of(snapshots), WICK_HEADER_BYTES, limits.max_size);
    }
    assert_int_equal(read_all().count, 12);
}

int main(void) {
#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(the_size_limit_always_holds_and_the_newest_are_kept),
        IN_A_FOLDER(a_new_agent_applies_its_age_limit_and_readers_skip_by_time),
        IN_A_FOLDER(killing_the_writer_at_any_moment_loses_no_stored_chunk),
        IN_A_FOLDER(a_reader_sees_each_chunk_once_while_segments_are_sealed),
        IN_A_FOLDER(chunks_that_cannot_be_written_wait_for_their_turn),
        IN_A_FOLDER(a_damaged_segment_costs_only_itself),
        IN_A_FOLDER(snapshots_keep_to_their_own_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// What is read from /proc, how mappings overlay each other, and which files a process can make wick open.
#include "base/hash.h"
#include "target/mappings.h"
#include "target/procfs.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include <cmocka.h>

#define CONTAINER_ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void maps_lines_keep_odd_paths(void **state) {
    (void)state;
    struct maps_line line;
    assert_true(procfs_parse_maps_line(STR("7f00-7f80 r-xp 00002000 fe:01 42      /opt/my app/a.so (deleted)"), &line));
    assert_true(line.start == 0x7f00 && line.end == 0x7f80 && line.file_offset == 0x2000 && line.inode == 42);
    assert_true(line.executable && str_is(line.path, "/opt/my app/a.so (deleted)"));
    assert_true(procfs_parse_maps_line(STR("1000-2000 rw-p 00000000 00:00 0 "), &line));
    assert_true(!line.executable && line.path.length == 0);
    assert_false(procfs_parse_maps_line(STR("2000-1000 r-xp 00000000 00:00 0"), &line));
}

static void a_name_cannot_forge_the_fields_after_it(void **state) {
    (void)state;
    struct process_stat stat;
    assert_true(procfs_parse_stat(STR("9 (a) Z 1\n(b) S 7 9 9 0 -1 64 0 0 0 0 1 2 0 0 20 0 3 0 555 4096 88"), &stat));
    assert_string_equal(stat.name, "a) Z 1\n(b");
    assert_true(stat.state == 'S' && stat.parent == 7 && stat.thread_count == 3 && !stat.is_kernel_thread);
    assert_true(stat.start_ticks == 555 && stat.resident_pages == 88);
}

static void cgroups_tell_units_and_containers(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"0::/system.slice/nginx.service\n", "nginx.service", ""},
        {"0::/user.slice/user@1000.service/app.slice/mail.service/worker\n", "mail.service", ""},
        {"0::/system.slice/docker-" CONTAINER_ID ".scope\n", "", "0123456789ab"},
        {"0::/kubepods.slice/kubepods-pod1.slice/cri-containerd-" CONTAINER_ID ".scope\n", "", "0123456789ab"},
        {"4:memory:/docker/" CONTAINER_ID "\n1:name=systemd:/\n0::/\n", "", "0123456789ab"},
        {"0::/\n", "", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct placement placement;
        procfs_parse_cgroup(str_from(cases[i][0]), &placement);
        assert_string_equal(placement.unit, cases[i][1]);
        assert_string_equal(placement.container, cases[i][2]);
    }
}

// Random mappings of files that do not exist, against a table of what each page should hold.
static void the_latest_mapping_of_each_page_wins(void **state) {
    (void)state;
    enum {
        PAGES = 48,
        PAGE = 4096
    };
    struct mapping expected[PAGES] = {0};
    struct process process = {.pid = -1, .root_fd = -1};
    for (uint64_t step = 0; step < 3000; step++) {
        uint64_t random = hash_u64(step);
        uint64_t first = random % (PAGES - 8);
        uint64_t count = 1 + (random >> 8) % 8;
        struct mapping added = {.start = first * PAGE,
                                .end = (first + count) * PAGE,
                                .file_offset = (first + (random >> 16) % 2) * PAGE,
                                .inode = (random >> 24) % 3,
                                .path = "/absent"};
        mappings_add(&(struct mapping_context){0}, &process, &added);
        for (uint64_t page = first; page < first + count; page++)
            expected[page] = added;
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct mapping *found = process_find_mapping(&process, page * PAGE);
            const struct mapping *wanted = &expected[page];
            assert_int_equal(found != NULL, wanted->path != NULL);
            assert_true(!found || (found->inode == wanted->inode && found->is_jit == (wanted->inode == 0)));
            assert_true(!found || found->is_jit ||
                        found->start - found->file_offset == wanted->start - wanted->file_offset);
        }
    }
    mappings_clear(&process);
}

static bool opens(int file) {
    close_descriptor(&file);
    return file >= 0;
}

static void files_are_opened_only_below_the_root_and_only_if_regular(void **state) {
    (void)state;
    char path[] = "/tmp/wick-root-XXXXXX";
    assert_non_null(mkdtemp(path));
    AUTO_CLOSE int root = open(path, O_RDONLY | O_DIRECTORY);
    assert_true(opens(openat(root, "map", O_WRONLY | O_CREAT, 0600)));
    assert_int_equal(
        symlinkat("/map", root, "link") | symlinkat("/etc/passwd", root, "out") | mkfifoat(root, "pipe", 0600), 0);
    struct process process = {.root_fd = root, .uid = geteuid()};
    assert_true(opens(process_open_own_file(&process, "/map")));
    assert_false(opens(process_open_own_file(&process, "/link")));
    assert_false(opens(process_open_file(&process, "/out")));
    assert_false(opens(process_open_file(&process, "/../../etc/passwd")));
    assert_false(opens(process_open_file(&process, "/pipe")));
    process.uid++;
    assert_false(opens(process_open_own_file(&process, "/map")));
    const char *const names[] = {"map", "link", "out", "pipe"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        unlinkat(root, names[i], 0);
    assert_int_equal(rmdir(path), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_lines_keep_odd_paths),
        cmocka_unit_test(a_name_cannot_forge_the_fields_after_it),
        cmocka_unit_test(cgroups_tell_units_and_containers),
        cmocka_unit_test(the_latest_mapping_of_each_page_wins),
        cmocka_unit_test(files_are_opened_only_below_the_root_and_only_if_regular),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

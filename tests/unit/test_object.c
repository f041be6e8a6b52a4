// Objects, against what the dynamic linker says of the same files; and the confinement of their parser.
#include "base/memory.h"
#include "object/confine.h"
#include "object/object.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cmocka.h>

static int set_up(void **state) {
    setenv("WICK_CACHE_DIR", "", 1);
    unsetenv("DEBUGINFOD_URLS");
    *state = object_store_new();
    return 0;
}

static int tear_down(void **state) {
    object_store_free(*state);
    return 0;
}

static struct object *open_path(struct object_store *store, const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    struct object *object;
    assert_null(object_open(store, &(struct object_source){fd, path, -1}, &object));
    return object;
}

static void symbols_are_where_the_loader_put_them(void **state) {
    Dl_info loaded;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &loaded));
    uint64_t address = (uint64_t)((char *)loaded.dli_saddr - (char *)loaded.dli_fbase);
    struct object *libc = open_path(*state, loaded.dli_fname);
    assert_ptr_equal(open_path(*state, loaded.dli_fname), libc);
    assert_string_equal(object_info(libc)->soname, "libc.so.6");

    struct object_symbol symbol;
    assert_true(object_find_export(libc, "gnu_get_libc_version", &symbol));
    assert_int_equal(symbol.address, address);
    assert_false(object_find_symbol(libc, "no_such_symbol", &symbol));
    struct object_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_string_equal(frames[object_resolve(libc, address + 1, frames) - 1].name, "gnu_get_libc_version");
    char code[8];
    assert_true(object_read(libc, address, code, sizeof(code)));
    assert_memory_equal(code, loaded.dli_saddr, sizeof(code));
}

static void a_plt_stub_is_named_after_its_target(void **state) {
    struct object *sort = open_path(*state, "/usr/bin/sort");
    struct object_symbol stub;
    assert_true(object_find_symbol(sort, "memcmp@plt", &stub));
    struct object_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_string_equal(frames[object_resolve(sort, stub.address + 4, frames) - 1].name, "memcmp@plt");
}

static void other_files_are_refused_by_name(void **state) {
    AUTO_CLOSE int fd = memfd_create("notes", 0);
    assert_int_equal(write(fd, "some text", 9), 9);
    struct object *object;
    struct error *error = object_open(*state, &(struct object_source){fd, "/notes", -1}, &object);
    assert_string_equal(error->message, "/notes: not an ELF file");
    error_free(error);
}

static void a_confined_process_can_only_use_what_it_holds(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        bool is_confined = !confine_process(ends[1]) && open("/", O_RDONLY) < 0 &&
                           socket(AF_UNIX, SOCK_STREAM, 0) < 0 && kill(getpid(), 0) < 0 && fcntl(ends[0], F_GETFD) < 0;
        _exit(write(ends[1], is_confined ? "y" : "n", 1) != 1);
    }
    close(ends[1]);
    char answer = 0;
    assert_int_equal(read(ends[0], &answer, 1), 1);
    assert_int_equal(answer, 'y');
    close(ends[0]);
    waitpid(child, NULL, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_where_the_loader_put_them),
        cmocka_unit_test(a_plt_stub_is_named_after_its_target),
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(a_confined_process_can_only_use_what_it_holds),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

// Every BPF program must pass this kernel's verifier, whether or not another test happens to need it.
#include "engine/bpf/programs.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_succeeds(struct error *error) {
    if (error)
        fail_msg("%s", error->message);
}

static void load_or_skip(struct programs *programs, struct bpf_settings settings) {
    struct error *refusal = programs_check();
    if (refusal) {
        print_message("%s\n", refusal->message);
        error_free(refusal);
        skip();
    }
    assert_succeeds(programs_load(programs, &(struct programs_options){.settings = settings, .ring_size = 4096}));
}

static void hooks_load_with_every_setting(void **state) {
    (void)state;
    struct programs programs = {0};
    load_or_skip(&programs,
                 (struct bpf_settings){.pid_namespace = 1, .adopts = true, .wants_locks = true, .wants_io = true});
    assert_true(programs_hook(&programs, "on_sweep") >= 0);
    programs_free(&programs);
}

static void every_walker_loads(void **state) {
    (void)state;
    struct programs programs = {0};
    load_or_skip(&programs, (struct bpf_settings){0});
    for (enum walk_runtime runtime = 0; runtime < WALK_RUNTIME_COUNT; runtime++) {
        for (enum walk_trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++)
            assert_succeeds(programs_load_walker(&programs, trigger, runtime));
    }
    programs_free(&programs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hooks_load_with_every_setting),
        cmocka_unit_test(every_walker_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// When the BPF engine stops listening to the kernel's buffers for a while, on a made-up clock.
#include "base/units.h"
#include "engine/bpf/wakeups.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Returns how long the engine rests after the last of them.
static uint64_t wake_often(struct wakeups *wakeups, uint64_t *now, int times, struct wakeup wakeup) {
    uint64_t deadline = 0;
    for (int i = 0; i < times; i++)
        deadline = wakeups_pace(wakeups, *now += MILLISECOND, wakeup);
    return deadline ? deadline - *now : 0;
}

static void other_processes_wake_it_seldom_unless_a_target_is_changing(void **state) {
    (void)state;
    const struct wakeup other = {.has_other_news = true}, target = {.has_target_news = true, .has_other_news = true};
    struct wakeups wakeups;
    uint64_t now = HOUR;
    assert_null(wakeups_open(&wakeups));
    assert_int_equal(wake_often(&wakeups, &now, 2, other), 0);
    assert_int_equal(wake_often(&wakeups, &now, 10, other), 50 * MILLISECOND);
    assert_int_equal(wake_often(&wakeups, &now, 1, target), 0);
    assert_int_equal(wake_often(&wakeups, &now, 900, other), 0);
    assert_int_equal(wake_often(&wakeups, &now, 200, other), 50 * MILLISECOND);
    assert_int_equal(wake_often(&wakeups, &now, 1, (struct wakeup){0}), 0);
    wakeups_close(&wakeups);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(other_processes_wake_it_seldom_unless_a_target_is_changing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

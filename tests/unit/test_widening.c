// How a VM's allocation samples are spaced out, on a made-up clock.
#include "inject/widening.c" // NOLINT(bugprone-suspicious-include): it is built only into the injected library

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t now = 1000000000000;

// Runs a program that would give `plain_rate` samples a second at the plain period. Returns the samples taken.
static uint64_t allocate(uint64_t plain_rate, uint64_t seconds, uint32_t *widened) {
    uint64_t samples = 0;
    for (uint64_t end = now + seconds * 1000000000; now < end; samples++) {
        now += (UINT64_C(1000000000) << *widened) / plain_rate;
        *widened = widening_after_sample(now);
    }
    return samples;
}

static void the_period_follows_the_rate(void **state) {
    (void)state;
    uint32_t widened = 0;
    assert_in_range(allocate(6000, 1, &widened), 6000, 6001);
    allocate(1500, 30, &widened);
    assert_int_equal(widened, 0);

    allocate(20000, 10, &widened);
    assert_in_range(allocate(20000, 10, &widened), 10000, 20480);
    allocate(1000000, 1, &widened);
    assert_int_equal(widened, CHANNEL_MOST_WIDENING);

    allocate(100, 30, &widened);
    assert_int_equal(widened, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_period_follows_the_rate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// When the agent takes snapshots, and how it moves its rate.
#include "agent/budget.h"
#include "agent/triggers.h"
#include "base/units.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Shows the triggers one event of process `pid` at `second`, and returns the reason that is then due, or "".
static const char *observe(struct triggers *triggers, int second, int pid, const char *key, int64_t value) {
    static char reason[96];
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    bool is_exit = strcmp(key, "oom") == 0 || strcmp(key, "status") == 0;
    struct field field =
        strcmp(key, "oom") == 0 ? field_string(profile, "cause", STR("oom")) : field_integer(profile, key, value);
    labels_id labels = profile_with_label(profile, 0, "process", STR("shop"));
    struct event event = {.type = profile_add_text(profile, is_exit ? "exit" : "usage"),
                          .labels = profile_with_number_label(profile, labels, "pid", pid)};
    profile_add_event(profile, event, &field, 1);
    triggers_observe(triggers, profile, second * SECOND);
    AUTO_FREE char *due = triggers_take(triggers, second * SECOND, false);
    return strcpy(reason, due ? due : "");
}

static void a_rule_needs_an_unbroken_run_and_fires_once_for_it(void **state) {
    (void)state;
    CLEANUP(triggers_free) struct triggers triggers = {0};
    assert_null(triggers_add_rule(&triggers, "cpu>90% for 30s"));
    for (int second = 1; second <= 200; second++) {
        bool is_calm = second == 20 || second == 100;
        const char *expected = second == 50 || second == 130 ? "cpu-shop-7" : "";
        assert_string_equal(observe(&triggers, second, 7, "cpu_percent", is_calm ? 90 : 91), expected);
        assert_string_equal(observe(&triggers, second, 8, "cpu_percent", 5), "");
    }
}

static void an_exit_ends_a_run(void **state) {
    (void)state;
    CLEANUP(triggers_free) struct triggers triggers = {0};
    assert_null(triggers_add_rule(&triggers, " rss > 1G for 5s "));
    assert_string_equal(observe(&triggers, 1, 7, "rss_bytes", INT64_C(2) << 30), "");
    assert_string_equal(observe(&triggers, 2, 7, "status", 0), "");
    assert_string_equal(observe(&triggers, 9, 7, "rss_bytes", INT64_C(2) << 30), "");
    assert_string_equal(observe(&triggers, 13, 7, "rss_bytes", INT64_C(2) << 30), "rss-shop-7");
}

static void kills_in_quick_succession_share_a_later_snapshot(void **state) {
    (void)state;
    CLEANUP(triggers_free) struct triggers triggers = {0};
    assert_string_equal(observe(&triggers, 1, 7, "oom", 0), "oom-shop-7");
    assert_string_equal(observe(&triggers, 2, 8, "oom", 0), "");
    assert_string_equal(observe(&triggers, 3, 9, "oom", 0), "");
    assert_string_equal(observe(&triggers, 11, 1, "cpu_percent", 1), "oom-shop-8");
}

static void malformed_rules_are_usage_errors(void **state) {
    (void)state;
    const char *const rules[] = {"", "cpu", "cpu<90%", "cpu>lots", "cpu>-1", "cpu>90% for", "rss>2X", "disk>1G"};
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
        struct error *error = triggers_add_rule(&(struct triggers){0}, rules[i]);
        assert_non_null(error);
        assert_int_equal(error->kind, ERROR_USAGE);
        error_free(error);
    }
}

// Runs for a while with this many busy cores and this cost a sample, and returns the rate at the end.
static unsigned run(struct budget *budget, struct recorder_progress *progress, int seconds, int cores,
                    int64_t sample_cost) {
    for (int i = 0; i < seconds; i++) {
        progress->elapsed += SECOND;
        progress->target_cpu += cores * SECOND;
        progress->samples += (uint64_t)progress->frequency * (uint64_t)cores;
        progress->cost += sample_cost * progress->frequency * MAX(cores, 1);
        progress->frequency = budget_update(budget, progress);
    }
    return progress->frequency;
}

static void the_rate_falls_to_fit_the_budget_and_comes_back(void **state) {
    (void)state;
    struct budget budget = {.limit = 1, .full_frequency = 99};
    struct recorder_progress progress = {.frequency = 99};
    assert_int_equal(run(&budget, &progress, 20, 8, 30 * MICROSECOND), 99);
    assert_int_equal(run(&budget, &progress, 20, 0, 120 * MICROSECOND), 99); // no samples to save
    assert_int_equal(run(&budget, &progress, 3, 0, 30 * MICROSECOND), 99);
    assert_int_equal(run(&budget, &progress, 1, 1, 5 * MILLISECOND), 99);
    assert_int_equal(run(&budget, &progress, 3, 1, 30 * MICROSECOND), 99);
    assert_in_range(run(&budget, &progress, 20, 8, 400 * MICROSECOND), 15, 25);
    assert_int_equal(run(&budget, &progress, 20, 8, 50 * MILLISECOND), BUDGET_LOWEST_FREQUENCY);
    assert_int_equal(run(&budget, &progress, 40, 8, 30 * MICROSECOND), 99);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_needs_an_unbroken_run_and_fires_once_for_it),
        cmocka_unit_test(an_exit_ends_a_run),
        cmocka_unit_test(kills_in_quick_succession_share_a_later_snapshot),
        cmocka_unit_test(malformed_rules_are_usage_errors),
        cmocka_unit_test(the_rate_falls_to_fit_the_budget_and_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Each rule of `explain` has a profile on which it fires, and a near one on which it must not.
#include "analyze/explain.h"
#include "analyze/select.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct profile *profile;
static struct explain_options options;
static finding_vector findings;

static int start(void **state) {
    (void)state;
    profile = profile_new(KEEP_ALL);
    options = (struct explain_options){0};
    return 0;
}

static int finish(void **state) {
    (void)state;
    findings_free(&findings);
    profile_free(profile);
    return 0;
}

// A frame is NAME or NAME@LINE. Its first letter says what it is: j for Java, t for a type, n for native, and l for
// the C library.
static frame_id frame_from(struct profile *to, struct str text) {
    char sort = text.data[0];
    text = str_skip(text, 2);
    struct frame frame = {profile_add_string(to, str_take_until(&text, '@'))};
    uint64_t line = 0;
    frame.line = str_to_u64(text, &line) ? (uint32_t)line : 0;
    frame.kind = sort == 'j' || sort == 't' ? FRAME_JAVA : FRAME_NATIVE;
    frame.role = sort == 't' ? ROLE_TYPE : ROLE_CODE;
    frame.module = profile_add_text(to, sort == 'l' ? "/lib/libc.so.6" : "/srv/app");
    return profile_add_frame(to, frame);
}

// Each sample weighs a millisecond, or as many bytes.
static void add_to(struct profile *to, const char *kind, const char *state, const char *stack, uint64_t count) {
    struct sample sample = {NO_TIME, .weight = (amount)count * MILLISECOND, .count = count};
    sample.kind = profile_add_kind(to, str_from(kind), str_from(strcmp(kind, "alloc") ? UNIT_NANOSECONDS : UNIT_BYTES));
    sample.labels = profile_with_label(to, 0, "state", str_from(state));
    for (struct str rest = str_from(stack); rest.length;)
        sample.stack = profile_push(to, sample.stack, frame_from(to, str_take_until(&rest, ';')));
    profile_add_sample(to, sample);
}

static void add(const char *kind, const char *stack, uint64_t count) {
    add_to(profile, kind, "", stack, count);
}

static void last_for(int64_t duration) {
    profile_cover_time(profile, 0);
    profile_cover_time(profile, duration);
}

static void add_events(const char *type, unsigned count, int64_t duration, const char *function) {
    struct field field = field_string(profile, "function", str_from(function));
    for (unsigned i = 0; i < count; i++)
        profile_add_event(profile, (struct event){0, duration, profile_add_text(profile, type)}, &field, 1);
}

static const struct finding *find(const char *id) {
    findings_free(&findings);
    findings = explain(profile, &options);
    VECTOR_FOR_EACH(finding, &findings) {
        if (strcmp(finding->id, id) == 0)
            return finding;
    }
    return NULL;
}

static void assert_finds(const char *id, const char *frame, double share, const char *evidence) {
    const struct finding *finding = find(id);
    if (!finding) {
        fail_msg("no %s finding", id);
        return;
    }
    assert_string_equal(finding->frame_name ? finding->frame_name : "", frame);
    assert_float_equal(finding->share, share, 0.001);
    if (!strstr(finding->text, evidence))
        fail_msg("'%s' is not in '%s'", evidence, finding->text);
}

#define RULE_TEST(name) static void name(__attribute__((unused)) void **state)

RULE_TEST(hottest_leaf_leads_to_the_users_code) {
    assert_null(find("hottest-leaf"));
    add("cpu", "l:_start;n:main;n:save@4;l:fwrite;l:memcpy", 450);
    add("cpu", "l:_start;n:main;n:load;l:memcpy", 150);
    add("cpu", "l:_start;n:main;n:parse", 400);
    assert_finds("hottest-leaf", "memcpy", 0.6, "memcpy ← fwrite ← save ← main. save at line 4 causes 75%");
    assert_int_equal(findings.count, 1);
}

RULE_TEST(hottest_leaf_passes_over_idle_helpers) {
    add("wall", "l:start_thread;l:futex_wait", 900);
    add("wall", "n:main;n:work", 100);
    assert_finds("hottest-leaf", "work", 0.1, "work ← main");
}

RULE_TEST(gc_pressure_names_who_allocates) {
    add("cpu", "j:Shop.main", 960);
    add("cpu", "n:GangWorker::run;n:copy", 40);
    assert_null(find("gc-pressure"));
    add("cpu", "n:GangWorker::run;n:copy", 200);
    assert_finds("gc-pressure", "GangWorker::run", 0.2, "20.0% of cpu");
    add("alloc", "j:Shop.main;j:Shop.fill@8;t:byte[]", 100);
    assert_finds("gc-pressure", "Shop.fill", 0.2, "Shop.fill at line 8 allocates most");
}

RULE_TEST(gc_pressure_is_seen_in_pauses) {
    add("cpu", "j:Shop.main", 1000);
    last_for(SECOND);
    add_events("gc", 2, 10 * MILLISECOND, "");
    assert_null(find("gc-pressure"));
    add_events("jdk.GCPhasePause", 8, 10 * MILLISECOND, "");
    assert_finds("gc-pressure", "", 0.1, "in 10 pauses");
}

RULE_TEST(jit_compilation) {
    add("cpu", "j:Shop.main", 950);
    add("cpu", "n:CompileBroker::compiler_thread_loop;n:PhaseChaitin::Split", 50);
    assert_null(find("jit"));
    add("cpu", "n:CompileBroker::compiler_thread_loop", 250);
    assert_finds("jit", "CompileBroker::compiler_thread_loop", 0.24, "24.0% of cpu");
}

RULE_TEST(boxing) {
    add("alloc", "j:Shop.fill@8;t:byte[]", 752);
    add("alloc", "j:Shop.fill@8;t:java.lang.Integer[]", 100);
    add("alloc", "j:Shop.fill@8;j:java.lang.Integer.toString;t:java.lang.String", 100);
    assert_null(find("boxing"));
    add("alloc", "j:Shop.fill@9;j:java.lang.Integer.valueOf;t:java.lang.Integer", 48);
    assert_finds("boxing", "java.lang.Integer", 0.048, "Shop.fill at line 9");
}

RULE_TEST(repeated_deoptimisation) {
    add("cpu", "n:add", 250);
    add("cpu", "n:other", 750);
    add_events("deopt", 2, 0, "add");
    add_events("deopt", 2, 0, "other");
    assert_null(find("deopt"));
    add_events("deopt", 1, 0, "add");
    assert_finds("deopt", "add", 0.25, "3 times");
}

RULE_TEST(a_few_traps_are_routine_in_java) {
    add("cpu", "j:Shop.main", 1000);
    add_events("deopt", 4, 0, "Shop.main");
    assert_null(find("deopt"));
}

RULE_TEST(lock_contention_from_lock_samples) {
    add("cpu", "n:main", 1000);
    last_for(SECOND);
    add("lock", "n:audit;l:pthread_mutex_lock", 10);
    assert_null(find("lock-contention"));
    add("lock", "n:audit;l:pthread_mutex_lock", 390);
    assert_finds("lock-contention", "audit", 0.4, "400 ms");
}

RULE_TEST(lock_contention_from_stacks) {
    add("wall", "n:main", 400);
    add("wall", "n:worker;l:pthread_cond_wait", 300);
    assert_null(find("lock-contention"));
    add("wall", "n:audit;l:pthread_mutex_lock;l:__lll_lock_wait", 300);
    assert_finds("lock-contention", "audit", 0.3, "30.0% of wall");
}

RULE_TEST(mostly_waiting) {
    add_to(profile, "wall", "running", "n:main", 200);
    add_to(profile, "wall", "idle", "l:start_thread;l:futex_wait", 5000);
    assert_null(find("waiting"));
    add_to(profile, "wall", "blocked", "n:main;n:fetch;l:poll", 800);
    assert_finds("waiting", "fetch", 0.8, "80%");
}

RULE_TEST(a_range_inside_one_long_sleep_is_all_waiting) {
    add_to(profile, "wall", "idle", "n:main;l:nanosleep", 2000);
    profile->samples.items[0].time = 0;
    select_time_range(profile, (struct time_range){SECOND, SECOND + 250 * MILLISECOND});
    assert_finds("hottest-leaf", "nanosleep", 1, "250 ms");
    assert_finds("waiting", "main", 1, "100%");
    assert_int_equal(profile->samples.items[0].count, 250);
}

RULE_TEST(starved) {
    add_to(profile, "wall", "running", "n:main", 300);
    assert_null(find("starved"));
    add_to(profile, "wall", "runqueue", "n:main", 700);
    assert_finds("starved", "", 0.7, "70%");
    assert_null(find("waiting"));
}

RULE_TEST(little_cpu) {
    add("cpu", "n:main", 1000);
    last_for(2 * SECOND);
    assert_null(find("waiting"));
    last_for(10 * SECOND);
    assert_finds("waiting", "", 0.9, "1.00 s of CPU");
    options.is_partial = true;
    assert_null(find("waiting"));
}

RULE_TEST(few_samples) {
    add("cpu", "n:main", 25);
    assert_finds("few-samples", "", 0, "25 samples, so a share can be off by 20 points");
    add("cpu", "n:main", 75);
    assert_null(find("few-samples"));
}

RULE_TEST(broken_stacks) {
    add("cpu", "n:main", 990);
    add("cpu", "n:[truncated: no rules];n:leaf", 10);
    assert_null(find("broken-stacks"));
    add("cpu", "n:[truncated: no rules];n:leaf", 100);
    assert_finds("broken-stacks", "[truncated: no rules]", 0.1, "10.0%");
}

RULE_TEST(unnamed_code) {
    add("cpu", "n:[unknown];n:main", 500);
    assert_null(find("unnamed"));
    add("cpu", "n:main;n:[unknown]", 500);
    assert_finds("unnamed", "", 0.5, "/srv/app");
}

RULE_TEST(lost_samples) {
    add("cpu", "n:main", 900);
    profile->lost = 9;
    assert_null(find("lost-samples"));
    profile->lost = 100;
    assert_finds("lost-samples", "", 0.1, "100 samples");
}

RULE_TEST(new_in_range) {
    AUTO_PROFILE struct profile *earlier = profile_new(KEEP_ALL);
    add_to(earlier, "cpu", "", "n:main;n:serve", 300);
    options.earlier.profile = earlier;
    options.earlier_scale = 2;
    add("cpu", "n:main;n:serve", 600);
    assert_null(find("new-in-range"));
    add("cpu", "n:main;n:rebuild_index;l:qsort", 250);
    add("cpu", "n:main;n:rebuild_index;n:hash", 150);
    assert_finds("new-in-range", "rebuild_index", 0.4, "nothing just before");
    assert_string_equal(vector_last(&findings).frame_name, "qsort");
}

#define FRESH(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        FRESH(hottest_leaf_leads_to_the_users_code),
        FRESH(hottest_leaf_passes_over_idle_helpers),
        FRESH(gc_pressure_names_who_allocates),
        FRESH(gc_pressure_is_seen_in_pauses),
        FRESH(jit_compilation),
        FRESH(boxing),
        FRESH(repeated_deoptimisation),
        FRESH(a_few_traps_are_routine_in_java),
        FRESH(lock_contention_from_lock_samples),
        FRESH(lock_contention_from_stacks),
        FRESH(mostly_waiting),
        FRESH(a_range_inside_one_long_sleep_is_all_waiting),
        FRESH(starved),
        FRESH(little_cpu),
        FRESH(few_samples),
        FRESH(broken_stacks),
        FRESH(unnamed_code),
        FRESH(lost_samples),
        FRESH(new_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

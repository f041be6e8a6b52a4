// How the records of waits become samples.
#include "engine/bpf/waits.h"

#include "base/units.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

#include <cmocka.h>

enum {
    PID = 7,
    SLEEPING = 1
};

#define MS(count) ((uint64_t)(count)*MILLISECOND)

static struct waits waits;
static uint64_t totals[KIND_COUNT][WAITING_OTHER + 1];
static uint64_t last_leaf;
static enum walk_end last_end;

static void add_up(void *context, const struct raw_sample *sample) {
    (void)context;
    totals[sample->kind][sample->waiting] += sample->weight;
    last_leaf = sample->frame_count > 0 ? sample->frames[0].address : 0;
    last_end = sample->end;
}

static int set_up(void **state) {
    (void)state;
    memset(totals, 0, sizeof totals);
    waits = (struct waits){.sink.sample = add_up,
                           .kinds = KIND_BIT(KIND_OFFCPU) | KIND_BIT(KIND_LOCK) | KIND_BIT(KIND_WALL),
                           .period_ns = MS(1)};
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    waits_free(&waits);
    return 0;
}

#define STACK_AT(leaf) \
    (&(struct raw_sample){.pid = PID, .tid = PID, .frames = &(struct walk_frame){.address = (leaf)}, .frame_count = 1})

static struct bpf_record futex_record(uint64_t time_ns, uint64_t weight) {
    return (struct bpf_record){
        .syscall = SYS_futex, .pid = PID, .tid = PID, .time_ns = time_ns, .weight = weight, .value = SLEEPING};
}

static void begin(uint64_t time_ns, uint64_t scale) {
    struct bpf_record record = futex_record(time_ns, scale);
    waits_begin(&waits, &record, STACK_AT(1));
}

static void claim(uint64_t since_ns, uint64_t walked_ns) {
    struct bpf_record record = futex_record(walked_ns, since_ns);
    waits_claim(&waits, &record, STACK_AT(2), walked_ns);
}

static void end(uint64_t woken_ns, uint64_t time_ns) {
    waits_end(&waits, &(struct bpf_record){.pid = PID, .tid = PID, .time_ns = time_ns, .value = woken_ns});
}

static void the_run_queue_is_told_apart_and_is_no_contention(void **state) {
    (void)state;
    begin(MS(100), 1);
    end(MS(130), MS(134));
    assert_int_equal(totals[KIND_OFFCPU][WAITING_FUTEX], MS(30));
    assert_int_equal(totals[KIND_OFFCPU][WAITING_RUN_QUEUE], MS(4));
    assert_int_equal(totals[KIND_LOCK][WAITING_FUTEX], MS(30));
    assert_int_equal(totals[KIND_LOCK][WAITING_RUN_QUEUE], 0);
}

static void a_long_wait_shows_while_it_lasts_and_is_counted_once(void **state) {
    (void)state;
    begin(MS(100), 1);
    for (int time = 200; time <= 9000; time += 100) {
        waits_advance(&waits, MS(time));
        assert_in_range(totals[KIND_OFFCPU][WAITING_FUTEX], MS(MAX(time - 1100, 100)), MS(time - 100));
    }
    waits_finish(&waits, PID, MS(9100));
    assert_int_equal(totals[KIND_OFFCPU][WAITING_FUTEX], MS(9000));
}

static void a_thinned_wait_stands_for_others_unless_a_sweep_meets_it(void **state) {
    (void)state;
    begin(MS(100), 30);
    end(MS(101), MS(101));
    assert_int_equal(totals[KIND_OFFCPU][WAITING_FUTEX], MS(30));
    begin(MS(200), 30);
    waits_advance(&waits, MS(300));
    claim(MS(200), MS(310));
    end(MS(700), MS(700));
    assert_int_equal(totals[KIND_OFFCPU][WAITING_FUTEX], MS(530));
    assert_int_equal(last_leaf, 2);
}

static void a_stack_read_after_the_thread_ran_is_not_trusted(void **state) {
    (void)state;
    claim(MS(100), MS(121));
    end(MS(120), MS(120));
    assert_int_equal(totals[KIND_OFFCPU][WAITING_FUTEX], MS(20));
    assert_int_equal(last_leaf, 0);
    assert_int_equal(last_end, WALK_END_UNREADABLE);
}

static void waits_shorter_than_the_period_get_their_share_of_wall_samples(void **state) {
    (void)state;
    for (int i = 1; i <= 100000; i++) {
        begin(MS(i), 1);
        end(0, MS(i) + MS(1) / 10);
    }
    assert_in_range(totals[KIND_WALL][WAITING_FUTEX], MS(9500), MS(10500));
}

static void the_reason_follows_the_call_and_the_state(void **state) {
    (void)state;
    assert_int_equal(wait_reason_of(SYS_read, 0), WAITING_RUN_QUEUE);
    assert_int_equal(wait_reason_of(SYS_read, 2), WAITING_IO);
    assert_int_equal(wait_reason_of(-1, 2), WAITING_DISK);
    assert_int_equal(wait_reason_of(SYS_futex, 4), WAITING_OTHER);
    assert_int_equal(wait_reason_of(SYS_clock_nanosleep, SLEEPING), WAITING_SLEEP);
    assert_int_equal(wait_reason_of(SYS_epoll_pwait, SLEEPING), WAITING_POLL);
    assert_int_equal(wait_reason_of(SYS_wait4, SLEEPING), WAITING_CHILD);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_run_queue_is_told_apart_and_is_no_contention),
        TEST(a_long_wait_shows_while_it_lasts_and_is_counted_once),
        TEST(a_thinned_wait_stands_for_others_unless_a_sweep_meets_it),
        TEST(a_stack_read_after_the_thread_ran_is_not_trusted),
        TEST(waits_shorter_than_the_period_get_their_share_of_wall_samples),
        TEST(the_reason_follows_the_call_and_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

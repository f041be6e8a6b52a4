// The BPF engine through its own interface, on a child of this program: probes and changes of rate.
#include "base/units.h"
#include "engine/engine.h"
#include "target/mappings.h"
#include "walk/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum cookie {
    ENTRY,
    MARK,
    COOKIE_COUNT
};

struct parcel {
    long number;
    const char *label;
};

// What a test has seen, and its subject.
static struct {
    struct mapping_context files;
    struct process process;
    struct walk_process walk;
    struct engine *engine;
    int orders;
    int replies;
    size_t hits[COOKIE_COUNT];
    struct probe_hit last_hit[COOKIE_COUNT];
    char label[PROBE_READ_SIZE];
    uint64_t dropped;
    size_t samples;
    size_t whole_samples;
    uint64_t weight;
    uint64_t kernel_entry; // the outermost kernel frame of a sample
} seen;

__attribute__((used, section(".probes"))) volatile unsigned short mark_semaphore = 0;

// A USDT probe "test:mark", as <sys/sdt.h> would write it.
static __attribute__((noinline)) void pass_mark(int value) {
    if (mark_semaphore == 0)
        return;
    __asm__ volatile("990: nop\n"
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"
                     ".balign 4\n"
                     ".4byte 8, 992f - 991f, 3\n"
                     ".asciz \"stapsdt\"\n"
                     "991: .8byte 990b, 0, mark_semaphore\n"
                     ".asciz \"test\", \"mark\", \"-4@%0 8@$99\"\n"
                     "992: .balign 4\n"
                     ".popsection" ::"r"(value));
}

static long add_after_work(const struct parcel *parcel, long work_ns) {
    int64_t until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + work_ns;
    while (work_ns > 0 && clock_ns(CLOCK_THREAD_CPUTIME_ID) < until)
        continue;
    return parcel->number + 1;
}

// Called through this, the function keeps its entry and its calling convention.
static long (*volatile probed)(const struct parcel *parcel, long work_ns) = add_after_work;

struct order {
    int calls;
    long work_ns;
};

static void *obey(void *unused) {
    for (struct order order; read(seen.orders, &order, sizeof order) == sizeof order;) {
        for (int i = 0; i < order.calls; i++)
            pass_mark(-(int)probed(&(struct parcel){41, "fragile"}, order.work_ns));
        if (write(seen.replies, "", 1) != 1)
            break;
    }
    _exit(unused != NULL);
}

// The work is done off the main thread, since probes and timers must reach every thread.
static void start_child(void) {
    int orders[2];
    int replies[2];
    assert_int_equal(pipe2(orders, O_CLOEXEC) | pipe2(replies, O_CLOEXEC), 0);
    seen.process.pid = fork();
    bool is_child = seen.process.pid == 0;
    seen.orders = orders[!is_child];
    seen.replies = replies[is_child];
    close(orders[is_child]);
    close(replies[!is_child]);
    if (is_child) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(pthread_create(&thread, NULL, obey, NULL) || pthread_join(thread, NULL));
    }
}

static void on_sample(void *context, const struct raw_sample *sample) {
    (void)context;
    seen.samples++;
    seen.whole_samples += sample->end == WALK_END_COMPLETE;
    seen.weight = sample->weight;
    if (sample->kernel_count > 0)
        seen.kernel_entry = sample->kernel[sample->kernel_count - 1];
}

static void on_probe(void *context, const struct probe_hit *hit) {
    (void)context;
    seen.hits[hit->cookie]++;
    seen.last_hit[hit->cookie] = *hit;
    memcpy(seen.label, hit->reads[0].bytes, hit->reads[0].size);
}

static void on_process(void *context, const struct process_event *event) {
    (void)context;
    (void)event;
}

static void on_dropped(void *context, uint64_t count) {
    (void)context;
    seen.dropped += count;
}

static void on_warning(void *context, const char *message) {
    (void)context;
    fail_msg("%s", message);
}

static void assert_succeeds(struct error *error) {
    if (error)
        fail_msg("%s", error->message);
}

static void run(struct order order) {
    assert_int_equal(write(seen.orders, &order, sizeof order), sizeof order);
    while (poll(&(struct pollfd){.fd = seen.replies, .events = POLLIN}, 1, 10) == 0)
        assert_succeeds(engine_bpf.poll(seen.engine));
    assert_int_equal(read(seen.replies, (char[1]){0}, 1), 1);
    assert_succeeds(engine_bpf.poll(seen.engine));
}

static void start_or_skip(const char *kernel) {
    struct error *refusal = engine_bpf.check();
    if (refusal) {
        print_message("%s\n", refusal->message);
        error_free(refusal);
        skip();
    }
    assert_int_equal(kernel ? setenv("WICK_BPF_KERNEL", kernel, true) : unsetenv("WICK_BPF_KERNEL"), 0);
    memset(&seen, 0, sizeof seen);
    start_child();
    seen.files = (struct mapping_context){object_store_new(), NULL, on_warning};
    seen.process.live_tid = seen.process.pid;
    seen.process.root_fd = -1;
    seen.process.walk = &seen.walk;
    mappings_read(&seen.files, &seen.process, false);
    struct engine_options options = {
        .scope = SCOPE_PROCESSES,
        .kinds = KIND_BIT(KIND_CPU),
        .frequency = 1000,
        .sink = {NULL, on_sample, on_process, on_probe, .lost = on_dropped, .dropped_hits = on_dropped,
                 .warn = on_warning},
    };
    assert_succeeds(engine_bpf.open(&options, &seen.engine));
    assert_succeeds(engine_bpf.add_process(seen.engine, &seen.process, false));
    assert_succeeds(engine_bpf.start(seen.engine));
}

static int finish(void **state) {
    (void)state;
    if (!seen.engine)
        return 0;
    engine_bpf.stop(seen.engine);
    engine_bpf.close(seen.engine);
    seen.engine = NULL;
    close(seen.orders);
    close(seen.replies);
    mappings_clear(&seen.process);
    object_store_free(seen.files.store);
    int status = 1;
    waitpid(seen.process.pid, &status, 0);
    return status;
}

static void add_probe(enum cookie cookie) {
    struct probe probe = {.address = (uint64_t)(uintptr_t)probed};
    if (cookie == ENTRY) {
        probe.with_stack = true;
        probe.reads[0] = (struct probe_read){
            .size = 32, .hops = 1, .is_string = true, .offsets = {offsetof(struct parcel, label), 2}};
        probe.reads[1] = (struct probe_read){.size = 8, .argument = PROBE_ABSOLUTE};
    } else if (cookie == MARK) {
        probe.usdt_provider = "test";
        probe.usdt_name = "mark";
    }
    assert_succeeds(engine_bpf.add_probe(seen.engine, &seen.process, &probe, cookie));
    assert_succeeds(engine_bpf.poll(seen.engine));
}

static void probes_capture_arguments_memory_and_stacks(void **kernel) {
    start_or_skip(*kernel);
    for (enum cookie cookie = 0; cookie < COOKIE_COUNT; cookie++)
        add_probe(cookie);
    run((struct order){.calls = 5, .work_ns = 40 * MILLISECOND});
    for (enum cookie cookie = 0; cookie < COOKIE_COUNT; cookie++)
        assert_int_equal(seen.hits[cookie], 5);
    assert_int_equal(seen.last_hit[ENTRY].arguments[1], 40 * MILLISECOND);
    assert_string_equal(seen.label, "agile");
    assert_int_equal(seen.last_hit[ENTRY].reads[1].size, 0);
    assert_true(seen.last_hit[ENTRY].frame_count >= 3);
    assert_int_equal(seen.last_hit[ENTRY].end, WALK_END_COMPLETE);
    assert_int_equal(seen.last_hit[MARK].arguments[0], (uint64_t)-42);
    assert_int_equal(seen.last_hit[MARK].arguments[1], 99);
    assert_true(seen.samples >= 50);
    assert_true(seen.whole_samples >= seen.samples * 9 / 10);
}

static void hits_over_the_limit_are_counted(void **state) {
    (void)state;
    const int calls = 60000;
    start_or_skip(NULL);
    add_probe(MARK);
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    run((struct order){.calls = calls});
    assert_int_equal(seen.hits[MARK] + seen.dropped, calls);
    assert_in_range(seen.hits[MARK], 1, 10000 * (2 + (clock_ns(CLOCK_MONOTONIC) - start) / SECOND));
}

static void a_new_rate_reaches_running_threads(void **state) {
    (void)state;
    start_or_skip(NULL);
    run((struct order){.calls = 1, .work_ns = 20 * MILLISECOND});
    assert_succeeds(engine_bpf.set_frequency(seen.engine, 100));
    assert_succeeds(engine_bpf.poll(seen.engine));
    seen.samples = 0;
    run((struct order){.calls = 1, .work_ns = 300 * MILLISECOND});
    assert_in_range(seen.samples, 15, 90);
    assert_int_equal(seen.weight, 10 * MILLISECOND);
}

static void the_kernel_names_its_own_addresses(void **state) {
    (void)state;
    start_or_skip(NULL);
    // The work is mostly system calls for the thread's clock.
    run((struct order){.calls = 1, .work_ns = 200 * MILLISECOND});
    const char *name = engine_bpf.name_kernel_address(seen.engine, seen.kernel_entry - 1);
    assert_true(strlen(name) > 3 && strcspn(name, "+ ") == strlen(name));
    assert_string_equal(engine_bpf.name_kernel_address(seen.engine, 0x1234), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(probes_capture_arguments_memory_and_stacks, finish),
        cmocka_unit_test_prestate_setup_teardown(probes_capture_arguments_memory_and_stacks, NULL, finish, "6.1"),
        cmocka_unit_test_teardown(hits_over_the_limit_are_counted, finish),
        cmocka_unit_test_teardown(a_new_rate_reaches_running_threads, finish),
        cmocka_unit_test_teardown(the_kernel_names_its_own_addresses, finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

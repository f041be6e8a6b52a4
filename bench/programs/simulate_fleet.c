// Uploads what a fleet of agents would: simulate_fleet URL PPROF SERVICES HOSTS SAMPLES SECONDS (live | backlog)
//
// Each host sends a chunk for every 10 s, with SAMPLES drawn by Zipf's law from the stacks in PPROF, under a root frame
// that makes them its service's own. `live` sends each when it is due, on a new connection; `backlog` sends the last
// SECONDS at once. It prints the outcome as JSON.
#include <inttypes.h>
#include <math.h>
#include <semaphore.h>
#include <stdio.h>

#include "base/hash.h"
#include "format/pprof.h"
#include "format/wick.h"
#include "model/copy.h"
#include "net/work_queue.h"
#include "store/http_client.h"

enum {
    LIVE_SENDERS = 600,
    BACKLOG_SENDERS = 12,
    BACKLOG_CHUNKS = 50,
    FREQUENCY = 99
};
static const int64_t interval = 10 * SECOND;

static struct {
    char *url;
    sem_t idle_senders;
    atomic_size_t stored, refused;
} network;

struct fleet {
    struct profile *source, *chunk;
    uint64_t services, hosts, samples;
    struct map stacks; // a service and one of the source's samples -> a stack in `chunk`
    struct copier copier;
    uint64_t draws;
};

static void check(struct error *error) {
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static void send_body(void *context, void **jobs, size_t count) {
    (void)context, (void)count;
    struct buffer *body = jobs[0];
    CLEANUP(http_client_close) struct http_client client = {0};
    AUTO_BUFFER struct buffer reply = {0};
    struct http_call call = {network.url, "application/octet-stream", .body = buffer_str(body), .reply_limit = 4096};
    int status = 0;
    check(http_send(&client, &call, &status, &reply));
    check(status == 200 || status == 429 ? NULL : http_status_error(status, buffer_str(&reply)));
    ++*(status == 200 ? &network.stored : &network.refused);
    buffer_free(body);
    free(body);
    sem_post(&network.idle_senders);
}

static stack_id draw_stack(struct fleet *fleet, uint64_t service, struct str name) {
    double uniform = (double)hash_u64(hash_u64(++fleet->draws)) / 0x1p64;
    size_t rank = (size_t)pow((double)fleet->source->samples.count, uniform) - 1;
    uint64_t *stack = map_insert(&fleet->stacks, service << 32 | rank, NULL);
    if (!*stack) {
        AUTO_VECTOR u32_vector frames = {0};
        profile_stack_frames(fleet->source, fleet->source->samples.items[rank].stack, &frames);
        VECTOR_FOR_EACH(frame, &frames)
            *frame = copy_frame(&fleet->copier, *frame);
        vector_push(&frames, profile_add_named_frame(fleet->chunk, name, FRAME_OTHER, ROLE_ROOT));
        *stack = profile_push_leaf_first(fleet->chunk, ROOT_STACK, frames.items, frames.count);
    }
    return (stack_id)*stack;
}

static void add_chunk(struct fleet *fleet, uint64_t host, int64_t start, struct buffer *body) {
    struct profile *chunk = fleet->chunk;
    uint64_t service = host % fleet->services;
    AUTO_FREE char *name = xasprintf("service-%" PRIu64, service);
    AUTO_FREE char *host_name = xasprintf("host-%" PRIu64 ".example", host);
    struct sample sample = {.weight = (amount)(int64_t)(SECOND / FREQUENCY), .count = 1};
    sample.kind = profile_add_kind(chunk, STR("cpu"), STR(UNIT_NANOSECONDS));
    sample.labels = profile_with_label(chunk, 0, "service", str_from(name));
    sample.labels = profile_with_label(chunk, sample.labels, "process", str_from(name));
    sample.labels = profile_with_label(chunk, sample.labels, "host", str_from(host_name));
    sample.labels = profile_with_number_label(chunk, sample.labels, "pid", (int64_t)(hash_u64(host) % 100000));
    profile_clear_samples(chunk);
    for (uint64_t i = 0; i < fleet->samples; i++) {
        sample.time = start + interval / MICROSECOND * (int64_t)i / (int64_t)fleet->samples * MICROSECOND;
        sample.stack = draw_stack(fleet, service, str_from(name));
        profile_add_sample(chunk, sample);
    }
    check(chunk_encode(chunk, NULL, 1, body));
}

static void run(struct fleet *fleet, int64_t length, bool is_live, struct work_queue *senders) {
    int64_t begin = clock_ns(CLOCK_REALTIME) - (is_live ? 0 : length);
    uint64_t chunks = fleet->hosts * (uint64_t)length / (uint64_t)interval;
    for (uint64_t number = 0; number < chunks;) {
        int64_t due = begin + interval * (int64_t)number / (int64_t)fleet->hosts;
        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){due / SECOND, due % SECOND}, NULL);
        struct buffer *body = xcalloc(1, sizeof(*body));
        for (size_t left = is_live ? 1 : BACKLOG_CHUNKS; left && number < chunks; left--, number++)
            add_chunk(fleet, number % fleet->hosts,
                      begin + interval * (int64_t)number / (int64_t)fleet->hosts - interval, body);
        sem_wait(&network.idle_senders);
        work_queue_add(senders, body);
    }
}

int main(int count, char **arguments) {
    if (count != 8)
        return 2;
    network.url = xasprintf("%s/api/v1/chunks", arguments[1]);
    struct fleet fleet = {profile_new(0), profile_new(KEEP_ALL), strtoull(arguments[3], NULL, 10),
                          strtoull(arguments[4], NULL, 10), strtoull(arguments[5], NULL, 10)};
    AUTO_INPUT struct input input;
    check(input_open(&input, arguments[2]));
    check(format_read(&format_pprof, &input, &(struct read_options){0}, fleet.source));
    fleet.copier = (struct copier){.from = fleet.source, .to = fleet.chunk};
    fleet.chunk->has_wall_clock = true;
    fleet.draws = (uint64_t)clock_ns(CLOCK_REALTIME);

    bool is_live = strcmp(arguments[7], "live") == 0;
    unsigned threads = is_live ? LIVE_SENDERS : BACKLOG_SENDERS;
    sem_init(&network.idle_senders, 0, threads);
    struct work_queue *senders = NULL;
    check(work_queue_start(&(struct work_queue_options){"sender", threads, 1, 0, send_body}, &senders));
    int64_t started = clock_ns(CLOCK_MONOTONIC);
    run(&fleet, strtoll(arguments[6], NULL, 10) * SECOND, is_live, senders);
    work_queue_stop(senders);
    printf("{\"stored\": %zu, \"refused\": %zu, \"seconds\": %.3f}\n", network.stored, network.refused,
           (double)(clock_ns(CLOCK_MONOTONIC) - started) / SECOND);
    return 0;
}

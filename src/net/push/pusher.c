#include "net/push/pusher.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/terminal.h"
#include "codec/url.h"
#include "format/wick.h"
#include "net/http/exchange.h"
#include "net/push/push_target.h"
#include "net/ticker.h"
#include "net/token.h"
#include "store/http_client.h"
#include "store/ring.h"
#include "store/ring_files.h"

#define UNFINISHED_MARK ".push-next"

enum {
    BATCH_BYTES = 512 << 10,
    BATCH_SEGMENTS = 64,
    LARGEST_REPLY = 1 << 20,
    LONGEST_MARK = 64
};
static const int64_t request_timeout = 3 * MINUTE; // longer than a server waits for its store
static const int64_t first_pause = 500 * MILLISECOND;
static const int64_t longest_pause = 30 * SECOND;
static const int64_t time_to_finish = 5 * SECOND;

struct pusher {
    const char *dir;
    const struct push_target *target;
    struct buffer endpoint;
    char *shown; // the URL without its password
    char *token;
    char *mark_name;
    int folder;
    struct http_client client;
    struct ticker ticker;

    uint64_t last_sent;  // a segment's number
    uint64_t next_known; // the segment that was next at the last failure, or 0
    size_t singly;       // this many are sent one by one, to find which of a refused batch is at fault
    int64_t pause;       // 0 while the server is well
    int64_t next_try;
    int64_t deadline; // 0 until it is stopping
};

static void load_mark(struct pusher *pusher) {
    AUTO_CLOSE int file = openat(pusher->folder, pusher->mark_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    if (file >= 0)
        error_free(read_descriptor(file, LONGEST_MARK, &text));
    if (!str_to_u64(str_trim(buffer_str(&text)), &pusher->last_sent))
        pusher->last_sent = 0;
}

// A mark that cannot be saved costs only some repeated uploads after a restart.
static void move_mark(struct pusher *pusher, uint64_t number) {
    pusher->last_sent = number;
    AUTO_FREE char *text = xasprintf("%" PRIu64 "\n", number);
    AUTO_CLOSE int file = private_file_create(pusher->folder, UNFINISHED_MARK);
    if (file >= 0 && write_fully(file, text, strlen(text)) == 0)
        renameat(pusher->folder, UNFINISHED_MARK, pusher->folder, pusher->mark_name);
}

static struct error *list_unsent(struct pusher *pusher, u64_vector *numbers) {
    AUTO_VECTOR ring_segment_list segments = {0};
    TRY(ring_list(pusher->folder, &segments));
    // Only a ring that was emptied while the clock went back can be behind the mark.
    if (segments.count && vector_last(&segments).number < pusher->last_sent)
        pusher->last_sent = 0;
    VECTOR_FOR_EACH(segment, &segments)
        if (segment->number > pusher->last_sent && (segment->sealed || segment != &vector_last(&segments)))
            vector_push(numbers, segment->number);
    return NULL;
}

// Adds the segment's whole chunks, or nothing if it has aged out.
static struct error *read_segment(const struct pusher *pusher, uint64_t number, struct buffer *chunks) {
    AUTO_CLOSE int file = ring_open_segment(pusher->folder, number);
    if (file < 0)
        return errno == ENOENT ? NULL : error_errno(errno, "cannot read the ring");
    size_t end = chunks->length + ring_scan_segment(file).whole_bytes;
    lseek(file, 0, SEEK_SET);
    TRY(read_descriptor(file, LIMIT_WHOLE_INPUT, chunks));
    chunks->length = MIN(chunks->length, end);
    return NULL;
}

// Leaves `body` empty when there is nothing to send.
static void translate(const struct push_target *target, struct buffer *body) {
    AUTO_BUFFER struct buffer chunks = *body;
    *body = (struct buffer){0};
    AUTO_INPUT struct input input;
    input_from_memory(&input, buffer_str(&chunks), "a segment of the ring");
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_TIMES | KEEP_LABELS);
    struct error *error = format_read(&format_wick, &input, &(struct read_options){0}, profile);
    if (!error && profile->samples.count)
        target->encode(profile, hash_bytes(chunks.data, chunks.length), body);
    log_error_as_warning(error);
}

// `refusal` is set instead of an error when the server will never take this body.
static struct error *post(struct pusher *pusher, struct str body, struct error **refusal) {
    struct http_call call = {
        .url = buffer_text(&pusher->endpoint),
        .content_type = pusher->target->content_type,
        .extra_header = pusher->target->extra_header,
        .body = body,
        .token = pusher->token,
        .timeout = pusher->deadline ? MAX(pusher->deadline - clock_ns(CLOCK_MONOTONIC), SECOND) : request_timeout,
        .reply_limit = LARGEST_REPLY,
        .cancel = pusher->deadline ? NULL : &pusher->ticker.stopping,
    };
    AUTO_BUFFER struct buffer reply = {0};
    int status = 0;
    TRY(http_send(&pusher->client, &call, &status, &reply));
    struct error *error = status / 100 == 2 ? NULL : http_status_error(status, buffer_str(&reply));
    if (status == HTTP_BAD_REQUEST || status == HTTP_TOO_LARGE || status == HTTP_UNPROCESSABLE)
        *refusal = TAKE(error);
    if (status == HTTP_UNAUTHORIZED)
        return error_advise(error, "give it with --push-token-file, or in " WRITE_TOKEN_VARIABLE);
    return status == HTTP_NOT_FOUND ? error_advise(error, "check the URL and --push-format") : error;
}

// Sends some of the first segments, and says how many are done with.
static struct error *send_batch(struct pusher *pusher, const uint64_t *numbers, size_t available, size_t *done) {
    size_t most = pusher->target->encode || pusher->singly ? 1 : MIN(available, BATCH_SEGMENTS);
    AUTO_BUFFER struct buffer body = {0};
    size_t count = 0;
    while (count < most && body.length < BATCH_BYTES)
        TRY(read_segment(pusher, numbers[count++], &body));
    if (pusher->target->encode && body.length)
        translate(pusher->target, &body);
    struct error *refusal = NULL;
    if (body.length)
        TRY(post(pusher, buffer_str(&body), &refusal));
    if (refusal && count > 1) {
        error_free(refusal);
        pusher->singly = count;
        return NULL;
    }
    log_error_as_warning(error_wrap(refusal, "%s will not take %s, which stays in the ring", pusher->shown,
                                    ring_segment_name((struct ring_segment){numbers[0], true}).text));
    pusher->singly -= pusher->singly > 0;
    move_mark(pusher, numbers[count - 1]);
    *done += count;
    return NULL;
}

static bool has_time(const struct pusher *pusher) {
    return pusher->deadline ? clock_ns(CLOCK_MONOTONIC) < pusher->deadline : !pusher->ticker.stopping;
}

static struct error *send_all(struct pusher *pusher) {
    AUTO_VECTOR u64_vector numbers = {0};
    TRY(list_unsent(pusher, &numbers));
    bool has_lost_some = pusher->next_known && (!numbers.count || numbers.items[0] > pusher->next_known);
    size_t done = 0;
    struct error *error = NULL;
    while (done < numbers.count && !error)
        error = has_time(pusher) ? send_batch(pusher, numbers.items + done, numbers.count - done, &done)
                                 : error_new("out of time");
    // A server with thousands of agents is spared as many idle connections.
    http_client_close(&pusher->client);
    if (has_lost_some && done)
        log_warning("the outage outlasted the ring, so its first part never reached %s", pusher->shown);
    if (done || !pusher->next_known)
        pusher->next_known = done < numbers.count ? numbers.items[done] : 0;
    return error;
}

static int64_t push_round(void *context) {
    struct pusher *pusher = context;
    int64_t wait = pusher->next_try - clock_ns(CLOCK_MONOTONIC);
    if (wait > 0)
        return wait;
    struct error *error = send_all(pusher);
    if (!error) {
        if (pusher->pause)
            log_message("caught up with %s", pusher->shown);
        pusher->pause = 0;
        return longest_pause;
    }
    if (!pusher->pause && !pusher->ticker.stopping)
        log_warning("cannot push to %s, and will keep trying: %s", pusher->shown, error->message);
    error_free(error);
    pusher->pause = MIN(MAX(first_pause, 2 * pusher->pause), longest_pause);
    // Somewhere in its second half, so that a fleet does not come back all at once.
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    wait = pusher->pause / 2 + (int64_t)(hash_u64((uint64_t)now) % (uint64_t)(pusher->pause / 2));
    pusher->next_try = now + wait;
    return wait;
}

struct error *pusher_new(const struct pusher_options *options, struct pusher **pusher) {
    struct pusher *made = xmalloc(sizeof(*made));
    *made = (struct pusher){.dir = options->dir, .shown = url_for_display(options->url), .folder = -1};
    struct error *error =
        error_wrap(push_target_choose(options->format, options->url, &made->target, &made->endpoint), "--push");
    if (!error && (options->token_file || !url_split(str_from(options->url)).credentials.length))
        error = token_load(options->token_file, WRITE_TOKEN_VARIABLE, &made->token);
    if (!error)
        error = http_client_load();
    if (error)
        pusher_stop(TAKE(made));
    *pusher = made;
    return error;
}

struct error *pusher_start(struct pusher *pusher) {
    pusher->folder = open(pusher->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (pusher->folder < 0)
        return error_errno(errno, "cannot open %s", pusher->dir);
    // Each server has its own mark, so a new one is sent all that the ring holds.
    AUTO_FREE char *server = url_for_display(buffer_text(&pusher->endpoint));
    pusher->mark_name = xasprintf(".push-%016" PRIx64, hash_bytes(server, strlen(server)));
    load_mark(pusher);
    return ticker_start(&pusher->ticker, push_round, pusher);
}

void pusher_wake(struct pusher *pusher) {
    if (pusher && pusher->ticker.started)
        ticker_wake(&pusher->ticker);
}

void pusher_stop(struct pusher *pusher) {
    if (!pusher)
        return;
    if (pusher->ticker.started) {
        ticker_stop(&pusher->ticker);
        pusher->deadline = clock_ns(CLOCK_MONOTONIC) + time_to_finish;
        log_error_as_warning(error_advise(error_wrap(send_all(pusher), "not all is pushed to %s", pusher->shown),
                                          "the next agent on this folder sends the rest"));
    }
    close_descriptor(&pusher->folder);
    buffer_free(&pusher->endpoint);
    free(pusher->shown);
    free(pusher->token);
    free(pusher->mark_name);
    free(pusher);
}

// wick agent
#include "agent/agent.h"
#include "base/terminal.h"
#include "cli/live/record_flags.h"
#include "net/push/pusher.h"
#include "net/token.h"

#define SEAL_INTERVAL (2 * MINUTE)

enum {
    USUAL_FREQUENCY = 99
};

struct agent_settings {
    struct record_flags record;
    struct agent_options agent;
    struct pusher_options push;
    int64_t push_interval;
};

#define SETTING(name) offsetof(struct agent_settings, name)
static const struct flag ring_flags[] = {
    {"dir", 0, FLAG_TEXT, SETTING(agent.folder), "DIR", "the ring's folder, made if need be"},
    {"max-age", 0, FLAG_DURATION, SETTING(agent.ring.max_age), "DURATION", "keep nothing older than this (6h)"},
    {"max-size", 0, FLAG_SIZE, SETTING(agent.ring.max_size), "SIZE", "never hold more than this (200M)"},
    {"max-overhead", 0, FLAG_REAL, SETTING(agent.max_overhead), "PERCENT",
     "lower the rate to keep wick's cost under this share of the profiled CPU time (1%; 0 for no limit)"},
    {"snapshot-when", 0, FLAG_LIST, SETTING(agent.rules), "RULE",
     "take a snapshot when a process meets a rule such as 'cpu>90% for 30s' or 'rss>2G'; repeatable"},
    {"snapshot-window", 0, FLAG_DURATION, SETTING(agent.snapshots.window), "DURATION",
     "how far back a snapshot reaches (10m)"},
    {"max-snapshot-size", 0, FLAG_SIZE, SETTING(agent.snapshots.max_size), "SIZE",
     "the limit for all snapshots together (100M)"},
    {0},
};

static const struct flag push_flags[] = {
    {"push", 0, FLAG_TEXT, SETTING(push.url), "URL", "also upload to this server; the ring bridges its outages"},
    {"push-format", 0, FLAG_TEXT, SETTING(push.format), "wick|pyroscope|otlp",
     "what the server speaks (wick, unless the URL's path says otherwise)"},
    {"push-token-file", 0, FLAG_TEXT, SETTING(push.token_file), "FILE",
     "its token, or USER:PASSWORD; or set " WRITE_TOKEN_VARIABLE},
    {"push-interval", 0, FLAG_DURATION, SETTING(push_interval), "DURATION", "how often to upload (10s)"},
    {0},
};

static struct error *check_options(const struct agent_options *options) {
    if (!options->folder || !*options->folder)
        return error_usage("say where to keep the ring with --dir DIR");
    if (options->ring.max_age < SECOND)
        return error_usage("--max-age must be at least 1s");
    if (options->ring.max_size < RING_SMALLEST_SIZE)
        return error_usage("--max-size must be at least %dK", RING_SMALLEST_SIZE >> 10);
    return NULL;
}

// An upload is a sealed segment, so pushing seals them more often.
static struct error *prepare_push(struct agent_settings *settings, struct pusher **pusher) {
    if (!settings->push.url)
        return settings->push.format || settings->push.token_file ? error_usage("say where to upload with --push URL")
                                                                  : NULL;
    settings->push.dir = settings->agent.folder;
    settings->agent.ring.seal_interval = settings->push_interval;
    return pusher_new(&settings->push, pusher);
}

static void stop_pushing(struct pusher **pusher) {
    pusher_stop(TAKE(*pusher));
}

static struct error *run_agent(void *untyped, struct invocation *invocation) {
    struct agent_settings *settings = untyped;
    TRY(check_options(&settings->agent));
    AUTO_RECORD_OPTIONS struct record_options recording = {0};
    TRY(record_options_from(&settings->record, invocation->program, &recording));
    recording.is_continuous = true;
    recording.frequency = recording.frequency ? recording.frequency : USUAL_FREQUENCY;
    CLEANUP(agent_free) struct agent agent = {0};
    CLEANUP(stop_pushing) struct pusher *pusher = NULL;
    TRY(prepare_push(settings, &pusher));
    TRY(agent_start(&agent, &settings->agent, &recording));
    if (pusher)
        log_error_as_warning(pusher_start(pusher));
    struct recorder_progress progress = recorder_progress(agent.recorder);
    log_message("recording into %s (%s engine, %u Hz)", settings->agent.folder, progress.engine, progress.frequency);

    struct error *error = NULL;
    while (!recorder_is_over(agent.recorder)) {
        uint64_t seals = agent.ring.seals;
        error = agent_step(&agent);
        if (agent.ring.seals != seals && !recorder_is_over(agent.recorder))
            pusher_wake(pusher);
    }
    stop_pushing(&pusher);
    if (!error && !recorder_progress(agent.recorder).was_interrupted)
        invocation->exit_status = recorder_wait_for_command(agent.recorder);
    return error;
}

const struct command command_agent = {
    .name = "agent",
    .summary = "record all the time into a ring of the last few hours",
    .usage = "--dir DIR [FLAGS] (-- COMMAND ARGS... | -p PID[,PID] | --cgroup PATH | --all)",
    .description =
        "The flight recorder. It samples 99 times a second into a folder that never passes its limits of age and "
        "size. Every reading command takes that folder while the agent runs.\n\n"
        "SIGUSR1, a crash, an OOM kill or a --snapshot-when rule copies the last minutes to DIR/snapshots, where they "
        "outlive the ring. SIGTERM stores the last samples and exits.",
    .examples = "# Keep six hours of the whole machine\n"
                "wick agent --dir /var/lib/wick --all --snapshot-when 'cpu>90% for 30s'\n"
                "# Then, in the morning\n"
                "wick flame /var/lib/wick --since 02:55 --until 03:10 -o incident.html\n",
    .groups = {{"The ring", ring_flags, 0},
               {"What to record", target_flags, SETTING(record)},
               {"Sampling", sampling_flags, SETTING(record)},
               {"A fleet", push_flags, 0}},
    .takes_program = true,
    .settings_size = sizeof(struct agent_settings),
    .defaults =
        &(const struct agent_settings){
            .record = RECORD_FLAG_DEFAULTS,
            .push_interval = 10 * SECOND,
            .agent = {.ring = {.max_age = 6 * HOUR, .max_size = 200 << 20, .seal_interval = SEAL_INTERVAL},
                      .snapshots = {.window = 10 * MINUTE, .max_size = 100 << 20},
                      .max_overhead = 1},
        },
    .run = run_agent,
};

#include "cli/live/record_flags.h"

#include "analyze/select.h"
#include "cli/suggest.h"

#include <limits.h>

enum {
    DEFAULT_ALLOC_PERIOD = 512 << 10,
    HIGHEST_FREQUENCY = 100000
};

#define SETTING(name) offsetof(struct record_flags, name)

const struct flag target_flags[] = {
    {"pid", 'p', FLAG_LIST, SETTING(pids), "PID[,PID]", "running processes, with their threads and children"},
    {"cgroup", 0, FLAG_TEXT, SETTING(cgroup), "PATH", "everything in a cgroup, such as a container or a systemd unit"},
    {"all", 'a', FLAG_SWITCH, SETTING(all), NULL, "every process in this PID namespace"},
    {"user", 'u', FLAG_TEXT, SETTING(user), "NAME", "run the command as this user"},
    {0},
};

const struct flag sampling_flags[] = {
    {"event", 'e', FLAG_LIST, SETTING(kinds), "KINDS", "any of cpu (the default), wall, offcpu, lock, io, alloc, heap"},
    {"frequency", 'F', FLAG_INTEGER, SETTING(frequency), "HZ", "samples a second"},
    {"duration", 'd', FLAG_DURATION, SETTING(duration), "DURATION", "stop after this long; the target runs on"},
    {"engine", 0, FLAG_TEXT, SETTING(engine), "auto|bpf|ptrace", "bpf needs root; ptrace needs no privileges"},
    {"label", 0, FLAG_LIST, SETTING(labels), "KEY=VALUE", "put this label on every sample; repeatable"},
    {"alloc-period", 0, FLAG_SIZE, SETTING(alloc_period), "SIZE", "mean bytes between allocation samples (512K)"},
    {"no-events", 0, FLAG_SWITCH, SETTING(no_events), NULL, "leave out runtimes' events: gc, compile, deopt and so on"},
    {"command-lines", 0, FLAG_SWITCH, SETTING(command_lines), NULL, "keep commands' arguments, which may hold secrets"},
    {0},
};

static struct error *add_kind(struct str name, struct record_options *options) {
    struct suggestion suggestion = {.typed = name};
    for (enum sample_kind kind = 0; kind < KIND_COUNT; kind++) {
        if (str_is(name, sample_kind_name(kind))) {
            options->default_kind = options->kinds ? options->default_kind : kind;
            options->kinds |= KIND_BIT(kind);
            return NULL;
        }
        suggestion_offer(&suggestion, sample_kind_name(kind));
    }
    struct error *error = error_usage("-e: unknown kind '%.*s'", STR_ARG(name));
    return suggestion.best ? error_advise(error, "did you mean %s?", suggestion.best)
                           : error_advise(error, "wick records cpu, wall, offcpu, lock, io, alloc and heap");
}

static struct error *add_pid(struct str text, struct record_options *options) {
    uint64_t pid = 0;
    if (!str_to_u64(text, &pid) || pid == 0 || pid > INT_MAX)
        return error_usage("-p: '%.*s' is not a process id", STR_ARG(text));
    vector_push(&options->pids, (pid_t)pid);
    return NULL;
}

// White space separates too, for -p "$(pidof nginx)".
static struct error *add_each(const text_vector *lists, struct error *(*add)(struct str, struct record_options *),
                              struct record_options *options) {
    VECTOR_FOR_EACH(list, lists) {
        struct str rest = str_from(*list);
        do {
            struct str words = str_trim(str_take_until(&rest, ','));
            do
                TRY(add(str_take_word(&words), options));
            while (words.length);
        } while (rest.length);
    }
    return NULL;
}

static struct error *check_flags(const struct record_flags *flags, char **program) {
    int targets = (program != NULL) + (flags->pids.count > 0) + (flags->cgroup != NULL) + flags->all;
    if (targets != 1)
        return error_usage("%s: -- COMMAND, -p PID, --cgroup PATH or --all",
                           targets ? "give only one of" : "say what to record");
    if (flags->user && !program)
        return error_usage("--user applies only to a command that wick starts");
    if (flags->frequency == 0 || flags->frequency > HIGHEST_FREQUENCY)
        return error_usage("-F must be between 1 and %d", HIGHEST_FREQUENCY);
    if (flags->duration == 0)
        return error_usage("-d must be longer than zero");
    if (flags->alloc_period == 0)
        return error_usage("--alloc-period must be at least one byte");
    VECTOR_FOR_EACH(label, &flags->labels) {
        struct str key;
        struct str value;
        TRY(parse_label(*label, &key, &value));
    }
    return NULL;
}

struct error *record_options_from(const struct record_flags *flags, char **program, struct record_options *options) {
    program = program && program[0] ? program : NULL;
    TRY(check_flags(flags, program));
    bool has_period = flags->alloc_period != UINT64_MAX;
    *options = (struct record_options){
        .command = program,
        .user = flags->user,
        .cgroup = flags->cgroup,
        .all = flags->all,
        .engine = flags->engine && strcmp(flags->engine, "auto") != 0 ? flags->engine : NULL,
        .frequency = (unsigned)MAX(flags->frequency, 0),
        .duration = MAX(flags->duration, 0),
        .alloc_period = has_period ? flags->alloc_period : DEFAULT_ALLOC_PERIOD,
        .is_alloc_period_fixed = has_period,
        .labels = flags->labels,
        .without_events = flags->no_events,
        .with_command_lines = flags->command_lines,
    };
    TRY(add_each(&flags->pids, add_pid, options));
    TRY(add_each(&flags->kinds, add_kind, options));
    if (!options->kinds)
        options->kinds = KIND_BIT(KIND_CPU);
    return NULL;
}

void record_options_free(struct record_options *options) {
    vector_free(&options->pids);
}

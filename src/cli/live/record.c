// wick record
#include "base/file.h"
#include "base/terminal.h"
#include "cli/live/record_files.h"
#include "cli/live/record_flags.h"
#include "cli/live/record_summary.h"

#include <sys/stat.h>

#define STATUS_INTERVAL (250 * MILLISECOND)
#define LONGEST_CHUNK (10 * SECOND)

struct record_settings {
    struct record_flags record;
    text_vector outputs;
    bool quiet;
};

#define SETTING(name) offsetof(struct record_settings, name)
static const struct flag output_flags[] = {
    {"output", 'o', FLAG_LIST, SETTING(outputs), "FILE",
     "write this file, in the format of its extension; repeatable (default: profile.wick and profile.html)"},
    {"quiet", 'q', FLAG_SWITCH, SETTING(quiet), NULL, "show no status line and no summary"},
    {0},
};

static void show_status(const struct recorder_progress *progress) {
    // Writing to the terminal from a background job could stop wick, and the command with it.
    if (tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    status_line_show("recording: %lld s, %s samples, %zu process%s, %s lost; Ctrl-C to stop",
                     (long long)(progress->elapsed / SECOND), format_count(progress->samples).text, progress->processes,
                     progress->processes == 1 ? "" : "es", format_count(progress->lost).text);
}

// Chunks grow longer as the recording does: each repeats its names, and a longer wait risks a smaller share.
static struct error *record_until_over(struct recorder *recorder, struct record_files *files, bool is_quiet) {
    bool shows_status = !is_quiet && isatty(STDERR_FILENO);
    struct error *error = NULL;
    for (int64_t next_chunk = SECOND; !recorder_is_over(recorder);) {
        error = recorder_run(recorder, shows_status ? STATUS_INTERVAL : SECOND);
        struct recorder_progress progress = recorder_progress(recorder);
        if (recorder_is_over(recorder))
            break;
        if (shows_status)
            show_status(&progress);
        if (progress.elapsed < next_chunk)
            continue;
        next_chunk += MIN(MAX(progress.elapsed / 20 / SECOND, 1) * SECOND, LONGEST_CHUNK);
        error = record_files_add(files, recorder_profile(recorder), false);
        recorder_clear(recorder);
        if (error)
            recorder_stop(recorder);
    }
    status_line_clear();
    return error_first(error, record_files_add(files, recorder_profile(recorder), true));
}

static char *title_of(const struct record_options *options) {
    if (options->command)
        return str_copy(str_basename(str_from(options->command[0])));
    if (options->pids.count)
        return xasprintf("process %d%s", options->pids.items[0], options->pids.count > 1 ? " and others" : "");
    return xstrdup(options->cgroup ? options->cgroup : "all processes");
}

static void print_summary(const struct recorder *recorder, const struct record_files *files,
                          const struct profile *profile) {
    AUTO_BUFFER struct buffer out = {0};
    struct recorder_progress progress = recorder_progress(recorder);
    summary_add(profile, &progress, &out);
    size_t written = 0;
    VECTOR_FOR_EACH(file, &files->files) {
        struct stat status;
        if (!file->is_written)
            continue;
        buffer_add(&out, written++ ? ", " : "wick: wrote ");
        terminal_escape(&out, str_from(file->path));
        if (stat(file->path, &status) == 0 && S_ISREG(status.st_mode))
            buffer_printf(&out, " (%s)", format_size((double)status.st_size).text);
    }
    if (written)
        buffer_add_char(&out, '\n');
    write_fully(STDERR_FILENO, out.data, out.length);
}

static struct error *write_results(const struct record_options *options, const struct recorder *recorder,
                                   struct record_files *files, bool is_quiet) {
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(record_files_load(files, &profile));
    AUTO_FREE char *title = title_of(options);
    struct error *error = record_files_finish(files, profile, title);
    if (!is_quiet)
        print_summary(recorder, files, profile);
    return error;
}

static struct error *run_record(void *untyped, struct invocation *invocation) {
    const struct record_settings *settings = untyped;
    AUTO_RECORD_OPTIONS struct record_options options = {0};
    TRY(record_options_from(&settings->record, invocation->program, &options));
    CLEANUP(record_files_free) struct record_files files = {0};
    TRY(record_files_plan(&files, &settings->outputs));
    AUTO_RECORDER struct recorder *recorder = NULL;
    TRY(recorder_start(&options, &recorder));

    struct error *error = record_until_over(recorder, &files, settings->quiet);
    error = error_first(error, write_results(&options, recorder, &files, settings->quiet));
    error = record_files_rescue(&files, error);
    if (error)
        log_message("%s", error->message); // now, and not when the command ends
    pid_t command = recorder_running_command(recorder);
    if (command && !settings->quiet)
        log_message("the recording is over, and %s (pid %d) runs on", options.command[0], command);
    int exit_code = recorder_wait_for_command(recorder);
    invocation->exit_status = error ? EXIT_FAILURE : exit_code;
    error_free(error);
    return NULL;
}

const struct command command_record = {
    .name = "record",
    .summary = "profile a command or running processes",
    .usage = "[FLAGS] (-- COMMAND ARGS... | -p PID[,PID] | --cgroup PATH | --all)",
    .description =
        "Samples the stacks of native, Go, Python, Node.js and Java code, in all threads and children, 999 times a "
        "second (99 on the ptrace engine). Without -o it writes profile.wick and profile.html, and moves older ones to "
        ".old.\n\n"
        "A command keeps its standard streams, and wick exits with its status. Otherwise the recording ends with "
        "Ctrl-C, after -d, or when the named processes have exited.",
    .examples = "# Profile a command, and open profile.html afterwards\n"
                "wick record -- python3 app.py\n"
                "# Thirty seconds of a running service, with its waits\n"
                "wick record -p 1234 -d 30s -e cpu,offcpu -o service.html\n"
                "# A container\n"
                "wick record --cgroup /system.slice/docker.service -d 10s\n",
    .groups = {{"What to record", target_flags, SETTING(record)},
               {"Sampling", sampling_flags, SETTING(record)},
               {"Output", output_flags, 0}},
    .takes_program = true,
    .settings_size = sizeof(struct record_settings),
    .defaults = &(const struct record_settings){.record = RECORD_FLAG_DEFAULTS},
    .run = run_record,
};

// Reads perf.data by running `perf script` on it: only perf knows where its symbols are.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "format/format.h"

// perf needs a file that it can seek in.
static struct error *spool(struct input *input, int *descriptor) {
    const char *folder = getenv("TMPDIR");
    *descriptor = open(folder ? folder : "/tmp", O_TMPFILE | O_RDWR, 0600);
    if (*descriptor < 0)
        return error_errno(errno, "cannot make a temporary copy for perf");
    for (struct str block; (block = input_peek(input, 1)).length; input_skip(input, block.length)) {
        int code = write_fully(*descriptor, block.data, block.length);
        if (code)
            return error_errno(code, "cannot make a temporary copy for perf");
    }
    return NULL;
}

static struct error *start_perf(const char *path, int output, int messages, pid_t *child) {
    char *arguments[] = {"perf", "script", "--ns", "-F", "+pid", "--max-stack", "8192", "-i", (char *)path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    int code = posix_spawnp(child, "perf", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code)
        return error_advise(error_errno(code, "reading perf.data needs perf, which cannot be run"),
                            "install linux-perf, or give wick the output of `perf script`");
    return NULL;
}

static struct error *perf_failure(int messages) {
    char said[300];
    ssize_t length = pread(messages, said, sizeof(said), 0);
    struct str text = str_trim((struct str){said, (size_t)MAX(length, 0)});
    text = str_take_until(&text, '\n');
    return error_new("`perf script` failed: %.*s", STR_ARG(text));
}

static struct error *perf_data_read(struct input *input, const struct read_options *options, struct profile *profile) {
    // An upload or other input in memory must not make wick run a program.
    if (input->descriptor < 0)
        return error_new("perf.data can only be read from a file; send the output of `perf script`");
    AUTO_CLOSE int copy = -1;
    if (!input->path)
        TRY(spool(input, &copy));
    AUTO_FREE char *path = input->path ? xstrdup(input->path) : xasprintf("/proc/self/fd/%d", copy);
    AUTO_CLOSE int messages = memfd_create("perf-messages", MFD_CLOEXEC);
    int ends[2];
    if (messages < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(errno, "cannot run perf");
    pid_t child = 0;
    struct error *error = start_perf(path, ends[1], messages, &child);
    close(ends[1]);
    struct input text;
    input_from_descriptor(&text, ends[0], input->name);
    if (!error)
        error = format_named("perf")->read(&text, options, profile);
    error = error_first(TAKE(text.error), error);
    input->bad_lines = text.bad_lines;
    input->first_bad_line = text.first_bad_line;
    input_close(&text);
    int status = 0;
    if (child && waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) != 0)
        return error_first(perf_failure(messages), error);
    return error ? error : WIFSIGNALED(status) ? error_new("`perf script` died of signal %d", WTERMSIG(status)) : NULL;
}

static enum confidence perf_data_detect(struct str head) {
    return str_starts_with(head, "PERFILE2") || str_starts_with(head, "2ELIFREP") ? DETECT_CERTAIN : DETECT_NO;
}

const struct format format_perf_data = {
    .name = "perf.data",
    .description = "perf's own file, by running perf",
    .detect = perf_data_detect,
    .read = perf_data_read,
};

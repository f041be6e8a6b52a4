#include <signal.h>

#include "base/terminal.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/output.h"

enum {
    EXIT_USAGE = 2
};

static struct error *print_version(void) {
    struct buffer out = standard_output();
    buffer_add(&out, "wick " WICK_VERSION "\n");
    return standard_output_close(&out);
}

static struct error *run_command(const struct command *command, char **arguments, int *exit_status) {
    AUTO_FREE void *settings = xcalloc(1, command->settings_size);
    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    struct invocation invocation = {0};
    bool wants_help = false;
    struct error *error = flags_parse(command, arguments, settings, &invocation, &wants_help);
    if (!error)
        error = wants_help ? help_print(command) : command->run(settings, &invocation);
    *exit_status = invocation.exit_status;
    flags_free(command, settings);
    vector_free(&invocation.operands);
    return error;
}

static struct error *run(char **arguments, int *exit_status) {
    const char *name = arguments[0];
    if (!name || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        *exit_status = name ? EXIT_SUCCESS : EXIT_USAGE;
        return help_print(NULL);
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0 || strcmp(name, "version") == 0)
        return print_version();
    const struct command *command = command_named(name);
    return command ? run_command(command, arguments + 1, exit_status) : unknown_command(name);
}

static void ignore_signal(int number) {
    (void)number;
}

// A file past `ulimit -f` is then a failed write, which is reported and cleaned up. Unlike SIG_IGN, a handler is not
// inherited by the command that wick runs.
static void survive_file_size_limit(void) {
    if (signal(SIGXFSZ, ignore_signal) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int count, char **arguments) {
    survive_file_size_limit();
    int exit_status = EXIT_SUCCESS;
    struct error *error = run(arguments + (count > 0), &exit_status);
    if (!error)
        return exit_status;
    log_message("%s", error->message);
    exit_status = error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    error_free(error);
    return exit_status;
}

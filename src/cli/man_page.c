#include "cli/help.h"

// One line of roff, in which nothing of `text` acts as a request or an escape.
static void add_line(struct buffer *out, struct str text) {
    buffer_add(out, "\\&");
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\\')
            buffer_add(out, "\\e");
        else if (text.data[i] == '-')
            buffer_add(out, "\\-");
        else if (text.data[i] == '\'')
            buffer_add(out, "\\(aq");
        else if (text.data[i] == '`')
            buffer_add(out, "\\(ga");
        else
            buffer_add_char(out, text.data[i]);
    }
    buffer_add_char(out, '\n');
}

static void add_lines(struct buffer *out, const char *text) {
    for (struct str rest = str_from(text); rest.length;) {
        struct str line = str_take_until(&rest, '\n');
        if (line.length)
            add_line(out, line);
        else
            buffer_add(out, ".PP\n");
    }
}

static void add_flag(struct buffer *out, const struct flag *flag) {
    AUTO_BUFFER struct buffer spelling = {0};
    if (flag->letter)
        buffer_printf(&spelling, "-%c, ", flag->letter);
    buffer_printf(&spelling, "--%s %s", flag->name, flag->type == FLAG_SWITCH ? "" : flag->value_name);
    buffer_add(out, ".TP\n.B\n");
    add_line(out, str_trim(buffer_str(&spelling)));
    add_lines(out, flag->help);
}

static void write_command(const struct command *command, struct buffer *out) {
    buffer_printf(out, ".SH NAME\nwick\\-%s \\- %s\n.SH SYNOPSIS\n.B wick %s\n", command->name, command->summary,
                  command->name);
    add_lines(out, command->usage);
    buffer_add(out, ".SH DESCRIPTION\n");
    add_lines(out, command->description);
    if (command->groups[0].flags)
        buffer_add(out, ".SH OPTIONS\n");
    FOR_EACH_FLAG(group, flag, command) {
        if (flag == group->flags && group->title)
            buffer_printf(out, ".SS %s\n", group->title);
        add_flag(out, flag);
    }
    buffer_add(out, ".SH EXAMPLES\n.nf\n");
    add_lines(out, command->examples);
    buffer_add(out, ".fi\n.SH SEE ALSO\n.BR wick (1)\n");
}

static void write_overview(struct buffer *out) {
    buffer_add(
        out,
        ".SH NAME\nwick \\- " WICK_TAGLINE "\n.SH SYNOPSIS\n.B wick\nCOMMAND [FLAGS] ...\n.SH DESCRIPTION\n"
        "wick samples native, Go, CPython, Node.js and Java processes with kernel, native and managed frames in one "
        "stack, reads other profilers' files, and draws flame graphs.\n.SH COMMANDS\n");
    for (const struct command *const *row = commands; *row; row++)
        buffer_printf(out, ".TP\n.BR wick\\-%s (1)\n%s\n", (*row)->name, (*row)->summary);
    buffer_add(
        out, ".SH EXIT STATUS\n0 on success, 1 on a failure, 2 on a usage error, and 3 when \\-\\-fail\\-above trips.\n"
             "wick record exits with the status of the command that it ran.\n"
             ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nWhen not empty, nothing is printed in colour.\n"
             ".TP\n.B DEBUGINFOD_URLS\nServers to ask for debug information.\n");
}

void man_page_write(const struct command *command, struct buffer *out) {
    buffer_printf(out, ".TH wick%s%s 1 \"\" \"wick " WICK_VERSION "\"\n.ad l\n", command ? "\\-" : "",
                  command ? command->name : "");
    if (command)
        write_command(command, out);
    else
        write_overview(out);
}

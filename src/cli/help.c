#include "cli/help.h"

#include "base/utf8.h"
#include "cli/output.h"
#include "cli/suggest.h"
#include "format/format.h"

enum {
    PAGE_WIDTH = 100,
    FLAG_COLUMN = 30
};

// Adds words from `column` on, wrapping to `indent`.
static void add_wrapped(struct buffer *out, struct str text, size_t column, size_t indent) {
    for (bool is_first = true; text.length; is_first = false) {
        struct str word = str_take_word(&text);
        if (!is_first && column + 1 + utf8_count(word) > PAGE_WIDTH) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (!is_first) {
            buffer_add_char(out, ' ');
            column++;
        }
        buffer_add_str(out, word);
        column += utf8_count(word);
    }
    buffer_add_char(out, '\n');
}

static void add_flag(struct buffer *out, const struct flag *flag) {
    AUTO_BUFFER struct buffer spelling = {0};
    if (flag->letter)
        buffer_printf(&spelling, "  -%c, --%s", flag->letter, flag->name);
    else
        buffer_printf(&spelling, "      --%s", flag->name);
    if (flag->type != FLAG_SWITCH)
        buffer_printf(&spelling, " %s", flag->value_name);
    if (spelling.length + 2 > FLAG_COLUMN)
        buffer_printf(out, "%s\n%*s", buffer_text(&spelling), FLAG_COLUMN, "");
    else
        buffer_printf(out, "%-*s", FLAG_COLUMN, buffer_text(&spelling));
    add_wrapped(out, str_from(flag->help), FLAG_COLUMN, FLAG_COLUMN);
}

static void describe_command(const struct command *command, struct buffer *out) {
    buffer_printf(out, "Usage: wick %s %s\n", command->name, command->usage);
    for (struct str rest = str_from(command->description); rest.length;) {
        struct str paragraph = str_head(rest, str_find(rest, "\n\n"));
        rest = str_skip(rest, paragraph.length + 2);
        buffer_add_char(out, '\n');
        add_wrapped(out, paragraph, 0, 0);
    }
    FOR_EACH_FLAG(group, flag, command) {
        if (flag == group->flags)
            buffer_printf(out, "\n%s:\n", group->title ? group->title : "Flags");
        add_flag(out, flag);
    }
    buffer_add(out, "\nExamples:\n");
    for (struct str rest = str_from(command->examples); rest.length;) {
        struct str line = str_take_until(&rest, '\n');
        buffer_printf(out, "  %.*s\n", STR_ARG(line));
    }
}

static void describe_wick(struct buffer *out) {
    buffer_add(out, "wick, " WICK_TAGLINE "\n\nUsage: wick COMMAND [FLAGS] ...\n\nCommands:\n");
    for (const struct command *const *row = commands; *row; row++)
        buffer_printf(out, "  %-10s%s\n", (*row)->name, (*row)->summary);
    buffer_add(out, "\nExamples:\n"
                    "  wick record -- ./server          # writes profile.wick and profile.html\n"
                    "  wick top profile.wick\n"
                    "  perf script | wick flame > flame.svg\n\n"
                    "`wick COMMAND --help` explains one command, and `wick --version` prints the version.\n");
}

static void describe_formats(struct buffer *out) {
    buffer_printf(out, "%-14s%-7s%-18s%s\n", "FORMAT", "READS", "WRITES", "WHAT IT IS");
    for (const struct format *const *row = formats; *row; row++)
        buffer_printf(out, "%-14s%-7s%-18s%s\n", (*row)->name, (*row)->read ? "yes" : "no",
                      (*row)->write ? (*row)->extension : "no", (*row)->description);
}

struct error *help_print(const struct command *command) {
    struct buffer out = standard_output();
    if (command)
        describe_command(command, &out);
    else
        describe_wick(&out);
    return standard_output_close(&out);
}

struct error *unknown_command(const char *name) {
    struct suggestion suggestion = {.typed = str_from(name)};
    for (const struct command *const *row = commands; *row; row++)
        suggestion_offer(&suggestion, (*row)->name);
    suggestion_offer(&suggestion, "--version");
    struct error *error = error_usage("there is no command '%s'", name);
    if (suggestion.best)
        return error_advise(error, "did you mean `wick %s`?", suggestion.best);
    return error_advise(error, "`wick --help` lists them");
}

struct help_settings {
    bool man;
    const char *completions;
};

static struct error *run_help(void *raw_settings, struct invocation *invocation) {
    const struct help_settings *settings = raw_settings;
    const char *topic = invocation->operands.count ? invocation->operands.items[0] : NULL;
    const struct command *command = topic ? command_named(topic) : NULL;
    bool wants_formats = topic && strcmp(topic, "formats") == 0;
    if (topic && !command && !wants_formats)
        return unknown_command(topic);
    if (!settings->man && !settings->completions && !wants_formats)
        return help_print(command);
    struct buffer out = standard_output();
    if (wants_formats)
        describe_formats(&out);
    else if (settings->man)
        man_page_write(command, &out);
    else
        completions_write(settings->completions, &out);
    return standard_output_close(&out);
}

static const struct flag help_flags[] = {
    {"man", 0, FLAG_SWITCH, offsetof(struct help_settings, man), NULL, "print the man page's source"},
    {"completions", 0, FLAG_TEXT, offsetof(struct help_settings, completions), "bash|zsh|fish",
     "print a shell's completion script"},
    {0},
};

const struct command command_help = {
    .name = "help",
    .summary = "explain a command, or list the file formats",
    .usage = "[COMMAND | formats]",
    .description = "Explains a command, or lists the formats that wick reads and writes.",
    .examples = "wick help flame\n"
                "wick help formats\n"
                "# Complete wick's commands and flags in this shell\n"
                "source <(wick help --completions bash)",
    .groups = {{"Flags", help_flags}},
    .settings_size = sizeof(struct help_settings),
    .run = run_help,
};

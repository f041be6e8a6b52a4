// A command is one `struct command` in a file of its own and one row of the table in commands.c. Its flags are a
// table too, from which the parser, --help, the man page and the completions all work.
#pragma once

#include "base/error.h"
#include "base/vector.h"

// Each names the type of the setting that the flag fills.
enum flag_type {
    FLAG_SWITCH,   // bool
    FLAG_TEXT,     // const char *
    FLAG_LIST,     // text_vector; the flag may be repeated
    FLAG_INTEGER,  // int64_t, not negative
    FLAG_REAL,     // double, not negative; a trailing % is allowed
    FLAG_DURATION, // int64_t, in ns
    FLAG_SIZE,     // uint64_t, in bytes
};

struct flag {
    const char *name; // without dashes; NULL ends a table
    char letter;      // or 0
    enum flag_type type;
    size_t offset;          // of the setting, within the group's struct
    const char *value_name; // "FILE"; "a|b" on a FLAG_TEXT lists the only values allowed
    const char *help;
};

struct flag_group {
    const char *title;
    const struct flag *flags;
    size_t offset; // of the group's struct, within the command's settings
};

struct invocation {
    text_vector operands;
    char **program;  // the command to run and its arguments, ending in NULL; NULL if there is none
    int exit_status; // used when run() succeeds
};

enum {
    MOST_FLAG_GROUPS = 5
};

struct command {
    const char *name;
    const char *summary;     // a few words, without a full stop
    const char *usage;       // what follows "wick NAME "
    const char *description; // sentences; a blank line starts a paragraph
    const char *examples;    // a command a line; a line that starts with # explains the next
    struct flag_group groups[MOST_FLAG_GROUPS];
    bool takes_program; // the first operand, or what follows --, starts `invocation->program`
    size_t settings_size;
    const void *defaults; // settings before any flag; NULL for zeros
    struct error *(*run)(void *settings, struct invocation *invocation);
};

// NULL ends it.
extern const struct command *const commands[];

// NULL when there is no such command.
const struct command *command_named(const char *name);

// `group` and `flag` point at each of the command's flags in turn.
#define FOR_EACH_FLAG(group, flag, command)                                                                         \
    for (const struct flag_group *group = (command)->groups; group < (command)->groups + MOST_FLAG_GROUPS; group++) \
        for (const struct flag *flag = group->flags; flag && flag->name; flag++)

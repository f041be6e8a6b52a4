// Parses a command's arguments by its tables of flags.
#pragma once

#include "cli/command.h"

// `arguments` ends in NULL. Flags and operands may be mixed. Sets `*wants_help` on --help, and stops there.
MUST_USE struct error *flags_parse(const struct command *command, char **arguments, void *settings,
                                   struct invocation *invocation, bool *wants_help);
// Frees the lists among the settings.
void flags_free(const struct command *command, void *settings);
// Whether the flag's `value_name` lists the only values allowed.
bool flag_has_choices(const struct flag *flag);

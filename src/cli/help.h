// Help, man pages and shell completions, all made from the commands' own tables.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

#define WICK_TAGLINE "a sampling profiler and flame graph tool for Linux"

// These describe wick as a whole when `command` is NULL.
MUST_USE struct error *help_print(const struct command *command);
void man_page_write(const struct command *command, struct buffer *out);

// `shell` is bash, zsh or fish.
void completions_write(const char *shell, struct buffer *out);

// The usage error for a word that is no command.
MUST_USE struct error *unknown_command(const char *name);

#include "cli/command.h"

#include <string.h>

extern const struct command command_record, command_agent, command_serve, command_doctor;
extern const struct command command_flame, command_top, command_fold, command_convert, command_diff, command_explain,
    command_info, command_events, command_dump, command_help;

// clang-format off
const struct command *const commands[] = {
#if WICK_RECORDER
    &command_record,
    &command_agent,
    &command_serve,
    &command_doctor,
#endif
    &command_flame,
    &command_top,
    &command_fold,
    &command_convert,
    &command_diff,
    &command_explain,
    &command_info,
    &command_events,
    &command_dump,
    &command_help,
    NULL,
};
// clang-format on

const struct command *command_named(const char *name) {
    const struct command *const *row = commands;
    while (*row && strcmp((*row)->name, name) != 0)
        row++;
    return *row;
}

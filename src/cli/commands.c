#include "cli/command.h"

#include <string.h>

extern const struct command command_record __attribute__((weak));
extern const struct command command_flame __attribute__((weak));
extern const struct command command_top __attribute__((weak));
extern const struct command command_fold __attribute__((weak));
extern const struct command command_convert __attribute__((weak));
extern const struct command command_diff __attribute__((weak));
extern const struct command command_explain __attribute__((weak));
extern const struct command command_info __attribute__((weak));
extern const struct command command_events __attribute__((weak));
extern const struct command command_agent __attribute__((weak));
extern const struct command command_dump __attribute__((weak));
extern const struct command command_serve __attribute__((weak));
extern const struct command command_doctor __attribute__((weak));
extern const struct command command_help __attribute__((weak));

const struct command *const commands[] = {
    &command_record, &command_flame,   &command_top,    &command_fold,   &command_convert,
    &command_diff,   &command_explain, &command_info,   &command_events, &command_agent,
    &command_dump,   &command_serve,   &command_doctor, &command_help,   NULL,
};

const struct command *command_named(const char *name) {
    for (const struct command *const *row = commands; row < commands + ARRAY_SIZE(commands); row++) {
        if (*row && strcmp((*row)->name, name) == 0)
            return *row;
    }
    return NULL;
}

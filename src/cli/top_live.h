// `wick top -p PID`: the hottest functions of running processes, redrawn every second.
#pragma once

#include "cli/record_flags.h"

// `rows` is 0 to fill the terminal. Without a terminal each table is printed after the last.
MUST_USE struct error *top_live(const struct record_flags *flags, size_t rows);

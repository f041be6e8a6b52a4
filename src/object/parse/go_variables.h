// Finds the few variables of Go's runtime that wick reads, even in a stripped program: its table still names the
// functions that use them, and their instructions give the addresses.
#pragma once

#include "object/parse/go_table.h"

enum {
    GO_VARIABLE_COUNT = 4
};

struct go_variable {
    const char *name;
    uint64_t address; // 0 if it was not found
};

void go_find_variables(const struct go_table *go, struct go_variable variables[GO_VARIABLE_COUNT]);

// Decodes a code object's table of lines, in each of its three formats.
#pragma once

#include "base/str.h"

// The line of the instruction that a WALK_FRAME_PYTHON's `extra` stands for. A function that has not started, and an
// instruction that has no line, get the nearest line before.
uint32_t python_line_at(unsigned minor_version, struct str table, uint32_t first_line, int32_t instruction);

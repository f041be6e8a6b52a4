// Takes from a process everything that parsing a file does not need.
#pragma once

#include "base/error.h"

// Afterwards the process holds no descriptor but `kept`, has no capability, is `nobody` if it was root, and can only
// use memory and the descriptors that it is sent. Fails only if it would still have root's powers.
MUST_USE struct error *confine_process(int kept);

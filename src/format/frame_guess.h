// What a frame is, for the text formats that only give its name.
#pragma once

#include "model/profile.h"

// Keeps the name, less a mark such as `_[k]`. Kind, file and line come from the mark or from an ending such as
// " (shop.py:16)".
struct frame frame_guess_from_folded(struct profile *profile, struct str word);
// ROLE_UNNAMED, ROLE_TRUNCATED or ROLE_CODE.
enum frame_role frame_guess_role(struct str name);
// The language of a source file, or `otherwise`.
enum frame_kind frame_guess_kind(struct str file, enum frame_kind otherwise);

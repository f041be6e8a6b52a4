// The one way that users' text enters XML or HTML.
#pragma once

#include "base/buffer.h"

// Safe as an element's content and inside a quoted attribute. What XML 1.0 cannot hold becomes U+FFFD.
void markup_escape(struct buffer *out, struct str text);

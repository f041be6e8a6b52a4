// V8 names a module by its file: URL, and other scripts by their paths.
#pragma once

#include "base/buffer.h"

// The path of a local file: URL, held in `scratch`. Any other text is returned as it is.
struct str file_url_to_path(struct str text, struct buffer *scratch);

// What wick accepts from a file or an upload. Each is far above anything real; docs/formats.md states them.
#pragma once

enum {
    LIMIT_STACK_DEPTH = 1 << 20,
    LIMIT_NAME_BYTES = 1 << 20,
    LIMIT_LINE_BYTES = 128 << 20,
    LIMIT_NESTING = 1 << 18,       // of JSON arrays and objects
    LIMIT_WHOLE_INPUT = 512 << 20, // unpacked or piped bytes of a format that must be held whole
    LIMIT_CHUNK_BYTES = 256 << 20, // the unpacked body of one .wick chunk
    LIMIT_KINDS = 1024,
};

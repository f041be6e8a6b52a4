// The names of a folder store's files. Each holds rows of one hour, as in 2026-01-31T03.000002.segment (UTC), so a
// query opens only the hours that it asks for, and a repeated upload is looked for in one hour alone.
#pragma once

#include "base/units.h"
#include "base/vector.h"

struct segment_file {
    int64_t hour; // its start
    uint64_t number;
    uint64_t size;
    int64_t modified;
};

typedef VECTOR(struct segment_file) segment_files;

struct short_text segment_file_name(int64_t hour, uint64_t number);
// Replaces `files` with the folder's segments, oldest first. Other files are ignored.
MUST_USE struct error *segment_files_list(int folder, segment_files *files);

// A saved moment of one thread: its registers, what the walker was told about the process, and just the memory and
// unwind rules that a walk of it used. Replaying one needs no process, no binaries and no privileges.
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "walk/walk.h"

// All zeros is an empty one.
struct snapshot {
    struct walk_registers registers;
    struct walk_process process;
    uint32_t tid;
    struct map words; // the target's 8-byte words, by address
    struct map rules; // an unwind_rule's bits, by pc
    struct map kinds; // enum walk_code_kind, by pc
};

struct replay {
    enum walk_end end;
    size_t frame_count;
    struct walk_frame frames[WALK_MAX_FRAMES];
};

// Walks as `request` says, and keeps what the walk asks for. Text and other words that are neither pointers nor
// small numbers are zeroed wherever the walk does without them, so that no paths or secrets come along.
void snapshot_take(struct snapshot *snapshot, const struct walk_request *request);
void snapshot_replay(const struct snapshot *snapshot, struct replay *replay);
void snapshot_free(struct snapshot *snapshot);

// A file is a plain size and then this encoding, packed with zstd.
void snapshot_encode(const struct snapshot *snapshot, struct buffer *out);
MUST_USE struct error *snapshot_decode(struct str bytes, struct snapshot *snapshot);
MUST_USE struct error *snapshot_save(const struct snapshot *snapshot, const char *path);
MUST_USE struct error *snapshot_load(const char *path, struct snapshot *snapshot);

// Adds a frame's fields as one line's worth of text, which is how expected frames are kept.
void snapshot_describe_frame(const struct walk_frame *frame, struct buffer *out);

// The walker on corrupted snapshots: whatever a target's memory holds, a walk ends, and within its bounds.
#include "engine/replay/snapshot.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct replay replay;
    struct snapshot snapshot;
    struct error *error = snapshot_decode((struct str){(const char *)data, size}, &snapshot);
    if (error) {
        error_free(error);
        return 0;
    }
    snapshot_replay(&snapshot, &replay);
    if (replay.frame_count >= WALK_MAX_FRAMES || replay.end >= WALK_END_COUNT)
        abort();
    snapshot_free(&snapshot);
    return 0;
}

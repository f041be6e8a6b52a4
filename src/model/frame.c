#include "model/frame.h"

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KIND_COUNT] = {"other", "native", "kernel", "python",
                                                        "js",    "java",   "go",     "jit"};
    return names[kind];
}

const char *frame_tier_name(enum frame_tier tier) {
    static const char *const names[TIER_COUNT] = {"", "interpreted", "baseline", "mid-tier", "optimized"};
    return names[tier];
}

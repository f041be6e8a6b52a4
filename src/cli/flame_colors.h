// The colours of `wick flame`'s SVG that do not come from a palette alone.
#pragma once

#include "render/svg.h"

struct flame_colors {
    const struct call_tree *tree;
    rgb *by_function;    // with --cp
    amount *self_change; // by node, for a folded file of two columns
    amount largest_change;
    bool negate;
};

// Takes the colours that ./palette.map has, as flamegraph.pl's --cp does, and adds the new names to it.
MUST_USE struct error *flame_colors_keep_consistent(struct flame_colors *colors, const char *palette);
// Colours by how much each node's own value differs from that in `before`.
void flame_colors_compare(struct flame_colors *colors, kind_id before);
// For svg_options.decorate.
void flame_colors_decorate(void *context, uint32_t node, rgb *color, struct buffer *tooltip);
void flame_colors_free(struct flame_colors *colors);

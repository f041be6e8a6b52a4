// A standalone SVG flame graph with click-to-zoom and search. The same tree always gives the same bytes.
#pragma once

#include "render/palette.h"

// These are flamegraph.pl's options. NULL or 0 chooses the default, except where said.
struct svg_options {
    const char *title, *subtitle, *notes;
    int64_t width, frame_height;
    double least_pixels, least_share; // narrower frames are left out; 0 keeps all
    const char *font_type;
    double font_size;
    const char *count_name, *name_type;
    const char *palette, *background;
    bool inverted;
    const amount *starts; // by node, for a flame chart; otherwise callees are packed to the left

    // May be NULL. Can change a node's colour and add plain text to its tooltip, which so far is "value, share".
    void (*decorate)(void *context, uint32_t node, rgb *color, struct buffer *tooltip);
    void *context;
};

#define SVG_DEFAULT_LEAST_PIXELS 0.1

// The share of the total below which a frame is left out.
double svg_least_share(const struct svg_options *options);
// Draws siblings in the order in which the tree has them. Fails only on a malformed option.
MUST_USE struct error *svg_write(const struct call_tree *tree, const struct svg_options *options, struct buffer *out);

// The colours of an SVG flame graph. A name always gets the same one.
#pragma once

#include "model/call_tree.h"

// As 0xRRGGBB.
typedef uint32_t rgb;

// flamegraph.pl's names, and "kind", which colours by language.
#define PALETTE_NAMES "kind|hot|mem|io|wakeup|chain|java|js|perl|red|green|blue|aqua|yellow|purple|orange"

rgb palette_color(const char *palette, const struct profile *profile, const struct function *function);
// From white to red as `change` goes from 0 to 1, and to blue as it goes to -1.
rgb palette_change_color(double change);
// The top and bottom of the background. `name` is a colour word, "#rrggbb", or NULL for the palette's own.
MUST_USE struct error *palette_background(const char *palette, const char *name, rgb *top, rgb *bottom);

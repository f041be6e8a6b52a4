#include "cli/flame_colors.h"

#include <errno.h>
#include <math.h>

#include "base/file.h"
#include "base/limits.h"
#include "codec/input.h"

#define PALETTE_FILE "palette.map"

// A line is "name->rgb(r,g,b)".
static bool parse_entry(struct str line, struct str *name, rgb *color) {
    size_t opening = str_find_last_char(line, '(');
    *name = str_head(line, opening);
    struct str channels = str_skip(line, name->length + 1);
    if (!str_take_suffix(name, "->rgb") || !str_take_suffix(&channels, ")"))
        return false;
    *color = 0;
    for (int i = 0; i < 3; i++) {
        uint64_t channel = 0;
        if (!str_to_u64(str_trim(str_take_until(&channels, ',')), &channel) || channel > 0xff)
            return false;
        *color = *color << 8 | (rgb)channel;
    }
    return true;
}

struct error *flame_colors_keep_consistent(struct flame_colors *colors, const char *palette) {
    AUTO_BUFFER struct buffer text = {0};
    struct error *error = read_file(PALETTE_FILE, LIMIT_WHOLE_INPUT, &text);
    if (error && error->code != ENOENT)
        return error;
    error_free(error);
    CLEANUP(interner_free) struct interner names = {0};
    AUTO_VECTOR u32_vector known = {0};
    for (struct str rest = buffer_str(&text); rest.length;) {
        struct str name;
        rgb color = 0;
        if (parse_entry(text_take_line(&rest), &name, &color) && interner_add(&names, name, NULL) == known.count)
            vector_push(&known, color);
    }
    if (text.length && text.data[text.length - 1] != '\n')
        buffer_add_char(&text, '\n');
    colors->by_function = xcalloc(colors->tree->functions.count, sizeof(rgb));
    for (size_t i = 0; i < colors->tree->functions.count; i++) {
        const struct function *function = &colors->tree->functions.items[i];
        uint32_t id = interner_add(&names, function->name, NULL);
        if (id == known.count) {
            rgb color = palette_color(palette, colors->tree->profile, function);
            vector_push(&known, color);
            buffer_printf(&text, "%s->rgb(%u,%u,%u)\n", function->name.data, color >> 16, color >> 8 & 0xff,
                          color & 0xff);
        }
        colors->by_function[i] = known.items[id];
    }
    struct output_file file;
    TRY(output_file_open(&file, PALETTE_FILE, 0666));
    buffer_add_str(&file.out, buffer_str(&text));
    return output_file_close(&file, NULL);
}

void flame_colors_compare(struct flame_colors *colors, kind_id before) {
    const struct call_tree *tree = colors->tree;
    colors->self_change = xcalloc(tree->nodes.count, sizeof(amount));
    VECTOR_FOR_EACH(sample, &tree->profile->samples) {
        amount change = measure_sample(tree->measure, sample) - measure_sample((struct measure){before}, sample);
        colors->self_change[tree->node_of_stack[sample->stack]] += change;
    }
    // Stacks that have vanished have no node, and were added to the root.
    colors->self_change[0] = 0;
    for (size_t node = 1; node < tree->nodes.count; node++)
        colors->largest_change = fmaxl(colors->largest_change, fabsl(colors->self_change[node]));
}

void flame_colors_decorate(void *context, uint32_t node, rgb *color, struct buffer *tooltip) {
    const struct flame_colors *colors = context;
    if (colors->self_change) {
        amount change = colors->negate ? 0 - colors->self_change[node] : colors->self_change[node];
        *color = palette_change_color(change != 0 ? (double)(change / colors->largest_change) : 0);
        if (node)
            buffer_printf(tooltip, "; %s%.2Lf%%", change > 0 ? "+" : "",
                          100 * change / colors->tree->nodes.items[0].total);
    } else if (colors->by_function && node) {
        *color = colors->by_function[colors->tree->nodes.items[node].function];
    }
}

void flame_colors_free(struct flame_colors *colors) {
    free(colors->by_function);
    free(colors->self_change);
}

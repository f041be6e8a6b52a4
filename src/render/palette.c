#include "render/palette.h"

#include <math.h>

#include "analyze/code.h"
#include "base/hash.h"

// A hue is the box of colours between two corners, all light enough for black text.
struct hue {
    const char *name;
    rgb from, to;
    bool varies_by_channel;
};

static const struct hue hues[] = {
    {"hot", 0xd85a14, 0xffe146, true}, {"mem", 0x1ebe1e, 0x46f0c8, true}, {"io", 0x8c8cd2, 0xb4b4fa},
    {"wakeup", 0x46afaf, 0x78dcdc},    {"red", 0xdc6464, 0xfa8c8c},       {"green", 0x50c850, 0x82f082},
    {"blue", 0x82a0e6, 0xa5c3ff},      {"aqua", 0x46afaf, 0x78dcdc},      {"yellow", 0xbebe3c, 0xe6e650},
    {"purple", 0xc878d2, 0xebaaf5},    {"orange", 0xdc8214, 0xffaf3c},    {"grey", 0xbebebe, 0xd7d7d7},
};

static const char *hue_by_kind(const struct profile *profile, const struct frame *frame) {
    static const char *const by_kind[FRAME_KIND_COUNT] = {
        [FRAME_OTHER] = "hot", [FRAME_NATIVE] = "red", [FRAME_KERNEL] = "orange", [FRAME_PYTHON] = "blue",
        [FRAME_JS] = "yellow", [FRAME_JAVA] = "green", [FRAME_GO] = "aqua",       [FRAME_JIT] = "green",
    };
    struct code code = code_classify(profile, frame);
    if (code.origin == ORIGIN_MARKER)
        return "grey";
    return code.traits & (CODE_GC | CODE_COMPILER) ? "purple" : by_kind[code.kind];
}

// Green for the language itself, aqua when inlined or built in, yellow for C++, orange for the kernel, red for the
// rest.
static const char *hue_by_language(const char *language, const struct function *function) {
    struct str name = function->name;
    enum frame_kind kind = function->frame.kind;
    if (kind == FRAME_KERNEL)
        return "orange";
    if (strcmp(language, "perl") == 0 && !str_contains(name, "::"))
        return str_contains(name, "Perl") || str_contains(name, ".pl") ? "green" : "red";
    if (strcmp(language, "js") == 0 && (kind == FRAME_JIT || kind == FRAME_JS))
        return str_contains(name, "/") || str_contains(name, ".js") ? "green" : "aqua";
    if (kind == FRAME_JIT || kind == FRAME_JAVA)
        return function->frame.flags & FRAME_INLINED ? "aqua" : "green";
    if (str_contains(name, strcmp(language, "js") == 0 ? ".js" : "/"))
        return "green";
    return str_contains(name, "::") ? "yellow" : "red";
}

static rgb blend(rgb from, rgb to, const double shares[3]) {
    rgb color = 0;
    for (int channel = 0; channel < 3; channel++) {
        int low = (int)(from >> 8 * channel & 0xff);
        int high = (int)(to >> 8 * channel & 0xff);
        color |= (rgb)lround(low + (high - low) * shares[channel]) << 8 * channel;
    }
    return color;
}

rgb palette_color(const char *palette, const struct profile *profile, const struct function *function) {
    struct str name = str_from(palette);
    // Off-CPU graphs part their halves with such frames.
    if (str_is(function->name, "-") || str_is(function->name, "--"))
        name = STR("grey");
    else if (str_is(name, "kind"))
        name = str_from(hue_by_kind(profile, &function->frame));
    else if (str_is(name, "chain"))
        name = function->frame.mark == 'w' ? STR("aqua") : STR("io");
    else if (str_is(name, "java") || str_is(name, "js") || str_is(name, "perl"))
        name = str_from(hue_by_language(palette, function));
    const struct hue *hue = hues;
    while (hue + 1 < hues + ARRAY_SIZE(hues) && !str_is(name, hue->name))
        hue++;
    uint64_t hash = hash_bytes(function->name.data, function->name.length);
    double shares[3];
    for (int channel = 0; channel < 3; channel++)
        shares[channel] = (double)(hash >> (hue->varies_by_channel ? 8 * channel : 0) & 0xff) / 0xff;
    return blend(hue->from, hue->to, shares);
}

rgb palette_change_color(double change) {
    double size = fmin(fabs(change), 1);
    return blend(0xfafafa, change > 0 ? 0xff5a5a : 0x648cff, (double[]){size, size, size});
}

struct error *palette_background(const char *palette, const char *name, rgb *top, rgb *bottom) {
    static const struct {
        const char *name, *palettes;
        rgb top, bottom;
    } backgrounds[] = {
        {"yellow", "hot java js perl", 0xeeeeee, 0xeeeeb0},
        {"blue", "io wakeup chain", 0xeeeeee, 0xe0e0ff},
        {"green", "mem", 0xeef2ee, 0xe0ffe0},
        {"gray", "", 0xf8f8f8, 0xe8e8e8},
        {"grey", "", 0xf8f8f8, 0xe8e8e8},
    };
    for (size_t i = 0; i < ARRAY_SIZE(backgrounds); i++) {
        *top = backgrounds[i].top;
        *bottom = backgrounds[i].bottom;
        if (name ? strcmp(name, backgrounds[i].name) == 0 : strstr(backgrounds[i].palettes, palette) != NULL)
            return NULL;
    }
    if (!name)
        return NULL;
    uint64_t color = 0;
    if (strlen(name) != strlen("#rrggbb") || name[0] != '#' || !str_hex_to_u64(str_from(name + 1), &color))
        return error_usage("--bgcolors: '%s' is not yellow, blue, green, grey or #rrggbb", name);
    *top = *bottom = (rgb)color;
    return NULL;
}

// The data of a page, which web/src/data/decode.ts reads. It is the gzip of these parts, where every number is a
// varint and every text is its length and then its bytes:
//
//     header     a JSON text (html_header.c)
//     functions  their number; three texts of NUL-separated names, files and modules; columns of kind, origin, waits
//     nodes      their number; columns of the distance back to the parent, function, line, inlined
//     series     for each that the header lists, columns of time (if it has any; in ticks since the sample before),
//                node, label set, count, weight
//
// Function 0 and node 0 are the root. Columns compress far better than rows, and load straight into typed arrays.
#pragma once

#include "render/html.h"

enum {
    MOST_SIDES = 2
};

struct page_function {
    struct str key; // of function_key(); its name is the first `name_length` bytes
    size_t name_length;
    const struct profile *profile;
    const struct frame *frame;
};

// How one profile's ids become the page's.
struct page_side {
    const struct profile *profile;
    uint32_t *node_of_stack; // 0 for a stack that no sample needs
    uint32_t *key_of_frame;
    uint32_t first_label_set;
};

struct page_series {
    char *name;
    struct page_side *side;
    struct measure measure;
    u32_vector samples; // indexes, in time order if `is_timed`
    bool is_timed;
    amount scale; // counts and weights are multiplied by this, to make them whole
};

struct page {
    const struct html_options *options;
    struct page_side sides[MOST_SIDES]; // the profile, then the earlier one
    size_t side_count;
    VECTOR(struct page_series) series;
    struct interner keys;
    VECTOR(struct page_function) functions; // by name, without the root
    uint32_t *function_of_key;
    int64_t start, duration, tick;
};

// 0, the root, for a frame that is not on the page.
uint32_t page_function_of(const struct page *page, const struct profile *profile, const struct frame *frame);
MUST_USE struct error *page_write_header(const struct page *page, struct buffer *out);

// The page colours the collector and the compiler as kinds of their own, after those of `enum frame_kind`.
enum {
    PAGE_KIND_GC = FRAME_KIND_COUNT,
    PAGE_KIND_COMPILER,
};

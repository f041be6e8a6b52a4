// The interactive page: one HTML file that holds the viewer (web/) and a profile, and makes no network requests.
#pragma once

#include "analyze/diff.h"

struct html_options {
    struct measure measure; // what the page opens on; it also holds the profile's other kinds
    bool keep_lines;
    bool is_partial;           // a selection left stacks or threads out
    const char *title;         // NULL for none
    const text_vector *colors; // each REGEX=COLOR; may be NULL

    // To compare with an earlier profile, set `before.profile`. Only the two measures are then shown.
    struct diff_side before;
    const char *before_title; // shown before the title; may be NULL
    bool normalize;
};

// These fail only on a malformed colour.
MUST_USE struct error *html_write_page(const struct profile *profile, const struct html_options *options,
                                       struct buffer *out);
// The page's data alone, as the server's page fetches it.
MUST_USE struct error *html_write_payload(const struct profile *profile, const struct html_options *options,
                                          struct buffer *out);
// The page of `wick serve`, which holds no profile and asks its server for them.
void html_write_server_page(struct buffer *out);

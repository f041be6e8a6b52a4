// The file formats. Each is one `struct format` in a file of its own and one row of the table in format.c.
#pragma once

#include "codec/input.h"
#include "model/measure.h"

// How sure a format is of the first bytes of a file. The surest wins, and on a tie the earlier row.
enum confidence {
    DETECT_NO,
    DETECT_MAYBE,   // nothing speaks against it
    DETECT_LIKELY,  // its lines or keys are there
    DETECT_CERTAIN, // its magic number or signature is there
};

// How much of a file detection sees.
enum {
    DETECT_BYTES = 128 << 10
};

// stackcollapse-perf.pl's flags.
struct perf_naming {
    bool pid, tid, kernel, jit, addresses;
};

// All zeros reads everything. Apart from the last two, these only let a reader save work: the selection is applied
// afterwards.
struct read_options {
    const char *kind; // the only kind that is wanted, or NULL
    bool has_time_range;
    int64_t since, until;
    struct interner *seen_chunks; // ids of the .wick chunks met so far, shared between sources; may be NULL
    struct perf_naming perf;
    bool is_plain_folded; // the sender has said that there is no title and one value a line
};

struct write_options {
    struct measure measure; // for a format that holds one number, and the default of one that holds several
    bool keep_lines;        // for a format that holds only names
    const char *title;      // never NULL
    bool is_partial;        // a selection left stacks or threads out
};

struct format {
    const char *name;
    const char *description;
    const char *extension; // of the files that it writes
    unsigned writer_needs; // enum profile_keep
    enum confidence (*detect)(struct str head);
    // Adds to the profile. A cut file gives its whole records and an input_warn(), and a bad line an
    // input_reject_line(). An error need not name the input.
    struct error *(*read)(struct input *input, const struct read_options *options, struct profile *profile);
    struct error *(*write)(const struct profile *profile, const struct write_options *options, struct buffer *out);
};

// NULL ends it.
extern const struct format *const formats[];

// These give NULL when there is no such format.
const struct format *format_named(const char *name);
const struct format *format_for_output(const char *path);
const struct format *format_detect(struct input *input);

// Reads the input in `format`, or in the one detected if that is NULL. It reports unreadable lines, and ends with
// profile_validate(). After an error the profile may hold a part of the input.
MUST_USE struct error *format_read(const struct format *format, struct input *input, const struct read_options *options,
                                   struct profile *profile);

// Turns what clients send into uploads. All of a request is taken in before any of it is stored, so one that is
// malformed anywhere stores nothing.
#pragma once

#include "format/format.h"
#include "store/upload.h"

struct intake_rules {
    size_t max_unpacked;        // bytes in all, for one request
    text_vector dropped_labels; // beside trace and span ids, which would give each sample a row of its own
};

// Set `rules`, `now` and `cutoff`; the rest starts as zero.
struct intake {
    const struct intake_rules *rules;
    int64_t now;
    int64_t cutoff; // the store keeps nothing older
    size_t unpacked;
    VECTOR(struct upload) uploads;
};

void intake_free(struct intake *intake);

struct named_label {
    struct str key, value;
};

typedef VECTOR(struct named_label) named_labels;

// What a request says about a profile. All zeros says nothing.
struct upload_hints {
    named_labels labels; // for samples that lack them
    int64_t start, end;  // replace the profile's own times
    const char *kind;    // of bare counts, as in folded stacks; cpu by default
    const char *unit;    // that those counts are in, unless they are samples
    double frequency;    // of those samples; by default the profile's own, or else Pyroscope's 100 Hz
    bool is_block;       // Go's block profile, which looks just like its mutex profile
};

// Counts bytes against the limit.
MUST_USE struct error *intake_spend(struct intake *intake, size_t bytes);
// Replaces `unpacked` with `bytes`, less any gzip or zstd around them.
MUST_USE struct error *intake_unpack(struct intake *intake, struct str bytes, struct buffer *unpacked);
// Reads unpacked bytes in `format`. Unlike with a file, a part that cannot be read is an error.
MUST_USE struct error *intake_read(const struct format *format, struct str bytes, struct profile **profile);
// Takes the profile. `content` is a hash of what it was read from; with the labels and time it makes the upload's id.
MUST_USE struct error *intake_add(struct intake *intake, uint64_t content, struct profile *profile,
                                  const struct upload_hints *hints);

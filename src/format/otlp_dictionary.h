// The dictionary of an OTLP request. Items are carried into the profile when they are first used.
#pragma once

#include "format/otlp_schema.h"
#include "format/pprof_terms.h"

// Set `profile` and `budget`; the rest starts as zero. Borrows from the request.
struct otlp_dictionary {
    struct profile *profile;
    struct pprof_budget budget;
    VECTOR(struct str) tables[OTLP_TABLES];
    const char *fault; // the first thing that was wrong; reads after it give nothing useful
    struct map stacks, attributes;
    struct map locations; // to the position of its first frame << 32 | how many
    u32_vector frames;
};

void otlp_dictionary_read(struct otlp_dictionary *dictionary, struct str message);
void otlp_dictionary_free(struct otlp_dictionary *dictionary);
void otlp_fault(struct otlp_dictionary *dictionary, const char *fault);

struct str otlp_item(struct otlp_dictionary *dictionary, enum otlp_table table, uint64_t index);
// These give wick's name for a well-known key. A value that is not a scalar gives an empty label.
struct label otlp_attribute(struct otlp_dictionary *dictionary, uint64_t index);
struct label otlp_key_value(struct otlp_dictionary *dictionary, struct str message);
MUST_USE struct error *otlp_stack(struct otlp_dictionary *dictionary, uint64_t index, stack_id *stack);

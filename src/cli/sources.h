// Turns a reading command's SOURCEs and selection flags into one profile.
#pragma once

#include "analyze/select.h"
#include "cli/command.h"
#include "format/format.h"

// For a `struct selection` among a command's settings.
extern const struct flag selection_flags[];

struct load_request {
    const char *const *sources; // none means standard input, if that is not a terminal
    size_t source_count;
    const struct selection *selection;
    unsigned keep;        // enum profile_keep: what the command itself needs
    bool keeps_all_kinds; // the command shows or writes every kind, unless -e names one
    bool may_be_empty;    // otherwise it is an error when the sources hold no samples at all
    struct perf_naming perf;
};

struct loaded {
    struct profile *profile;
    struct measure measure;
    int64_t origin; // the sources' start before any selection, from which offsets count
    char *title;    // from the sources' names
};

// The result has had the whole selection applied, and may be left with no samples by it. Notes and warnings are
// printed.
MUST_USE struct error *sources_load(const struct load_request *request, struct loaded *loaded);
// The same, for a command whose operands are its sources.
MUST_USE struct error *sources_load_operands(const struct invocation *invocation, struct load_request request,
                                             struct loaded *loaded);
// Unlike kinds are never added up, so this says which are left out. Loading does it, unless it keeps all kinds.
void loaded_mention_other_kinds(const struct loaded *loaded, const struct selection *selection);
struct write_options loaded_write_options(const struct loaded *loaded, const struct selection *selection);
void loaded_free(struct loaded *loaded);
#define AUTO_LOADED CLEANUP(loaded_free)

// A kind of SOURCE: a row of the table in sources.c.
struct source_type {
    bool (*claims)(const char *source);
    // Widens [start, end], which begin as NO_TIME, without reading the samples. False if it cannot. May be NULL.
    bool (*find_time_range)(const char *source, int64_t *start, int64_t *end);
    struct error *(*read)(const char *source, const struct load_request *request, const struct read_options *options,
                          struct profile *profile);
    bool selects_time_and_labels; // read() applies those flags itself, as a server does
};

extern const struct source_type source_file, source_folder;

// Reads the time just before a selected range, for commands that say what has changed.
#pragma once

#include "cli/sources.h"

// False for standard input and other pipes.
bool source_can_be_read_again(const char *source);

// Repeats `request`, which gave `later`, for the equally long range that ends where `later` begins. That range may
// be cut short, or left empty, by the start of the recording. For a server, `later`'s range is first widened to
// what was asked for.
MUST_USE struct error *sources_load_earlier(struct load_request request, struct loaded *later, struct loaded *earlier);

// Makes `side` show the kind that `model` shows. It is left without a kind if it has no such samples.
void loaded_match_kind(struct loaded *side, const struct loaded *model);

// In ns; 0 when unknown.
int64_t loaded_duration(const struct loaded *loaded);

// Turns files into tables. Everything in this folder reads untrusted bytes, and runs only in a confined worker.
#pragma once

#include "object/worker.h"

struct parser;

// It lasts as long as its worker.
struct parser *parser_new(void);
// The job's descriptors stay the caller's.
MUST_USE struct error *parser_run(struct parser *parser, const struct table_job *job, struct table_writer *table);

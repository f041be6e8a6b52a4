// Collects the profiles of a Go service from its /debug/pprof, on a thread of its own.
#pragma once

#include "net/ingest/committer.h"

struct scraper;

// `target` is URL or NAME=URL, where NAME may carry labels: shop{version=1.4}=http://10.0.0.7:6060. It and the rules
// are borrowed. Each round takes `interval`, which is the length of its CPU profile.
MUST_USE struct error *scraper_new(const char *target, int64_t interval, const struct intake_rules *rules,
                                   struct scraper **scraper);
MUST_USE struct error *scraper_start(struct scraper *scraper, struct committer *committer);
// Asks it to stop, without waiting.
void scraper_cancel(struct scraper *scraper);
void scraper_free(struct scraper *scraper);

#include "net/metrics.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

static const struct {
    const char *name, *help;
} descriptions[METRIC_COUNT] = {
    [METRIC_RECEIVED_BYTES] = {"wick_received_bytes_total", "Bytes of uploads' bodies, as they were sent."},
    [METRIC_UPLOADS] = {"wick_uploads_total", "Uploads that were acknowledged, repeated ones included."},
    [METRIC_ENTRIES] = {"wick_stack_entries_total", "Distinct stacks in those uploads' rows."},
    [METRIC_SAMPLES] = {"wick_samples_total", "Samples in those uploads."},
    [METRIC_STORE_WRITES] = {"wick_store_writes_total", "Batches of uploads that were given to the store."},
    [METRIC_STORE_FAILURES] = {"wick_store_write_failures_total", "Those batches that failed."},
    [METRIC_STORE_WRITE_TIME] = {"wick_store_write_seconds_total", "Time spent on those batches."},
    [METRIC_QUERIES] = {"wick_queries_total", "Queries that were answered, or that failed."},
    [METRIC_QUERY_TIME] = {"wick_query_seconds_total", "Time spent on those queries."},
    [METRIC_SCRAPES] = {"wick_scrapes_total", "Rounds of scraping, over all targets."},
    [METRIC_SCRAPE_FAILURES] = {"wick_scrape_failures_total", "Those rounds that failed."},
    [METRIC_PENDING_UPLOADS] = {"wick_pending_uploads", "Uploads that are not yet answered."},
    [METRIC_QUEUED_BYTES] = {"wick_queued_bytes", "Memory of the uploads that wait for the store."},
};

static void add_heading(struct buffer *out, const char *name, const char *help) {
    const char *type = str_ends_with(str_from(name), "_total") ? "counter" : "gauge";
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

// Times are given in ns.
static void add_metric(struct buffer *out, const char *name, const char *help, uint64_t value) {
    add_heading(out, name, help);
    buffer_printf(out, "%s ", name);
    buffer_add_real(out, (long double)value / (str_contains(str_from(name), "_seconds") ? SECOND : 1));
    buffer_add_char(out, '\n');
}

static uint64_t resident_bytes(void) {
    AUTO_BUFFER struct buffer text = {0};
    error_free(read_file("/proc/self/statm", 4096, &text));
    struct str fields = buffer_str(&text);
    str_take_word(&fields);
    uint64_t pages = 0;
    return str_to_u64(str_take_word(&fields), &pages) ? pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void metrics_write(const struct metrics *metrics, struct buffer *out) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        add_metric(out, descriptions[metric].name, descriptions[metric].help, metrics->values[metric]);
    add_heading(out, "wick_http_responses_total", "Replies, by their status.");
    for (int status = 0; status < HTTP_STATUS_LIMIT; status++)
        if (metrics->replies[status])
            buffer_printf(out, "wick_http_responses_total{code=\"%d\"} %llu\n", status,
                          (unsigned long long)metrics->replies[status]);
    add_metric(out, "process_cpu_seconds_total", "CPU time used.", (uint64_t)clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    add_metric(out, "process_resident_memory_bytes", "Resident memory.", resident_bytes());
}

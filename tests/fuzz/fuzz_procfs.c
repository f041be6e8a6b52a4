// A process chooses its own name, the paths that it maps and often its cgroup's name. Snapshot rules ride along.
#include "agent/triggers.h"
#include "target/procfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct str text = {(const char *)data, size};
    struct maps_line line;
    if (procfs_parse_maps_line(text, &line) && line.start >= line.end)
        abort();
    struct process_stat stat;
    if (procfs_parse_stat(text, &stat) && !memchr(stat.name, '\0', sizeof stat.name))
        abort();
    procfs_parse_status(text, &(struct process_status){0});
    struct placement placement;
    procfs_parse_cgroup(text, &placement);
    if (strchr(placement.unit, '/') || strlen(placement.container) >= sizeof placement.container)
        abort();
    AUTO_FREE char *rule = str_copy(text);
    CLEANUP(triggers_free) struct triggers triggers = {0};
    error_free(triggers_add_rule(&triggers, rule));
    return 0;
}

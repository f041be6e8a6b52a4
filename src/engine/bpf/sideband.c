#include "engine/bpf/sideband.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

enum {
    PAGE_BYTES = 4096,
    BUFFER_BYTES = 64 * PAGE_BYTES,
};

// The records of perf_event_open(2). Each ends with its time.
struct comm_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[THREAD_NAME_SIZE];
};

struct mmap2_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[PATH_MAX + 8];
};

union record {
    struct perf_event_header header;
    struct comm_record comm;
    struct mmap2_record mmap;
};

// A buffer belongs to an event of wick's own, so that it outlives any one thread of the target.
static struct error *open_buffers(struct sideband *sideband) {
    struct perf_event_attr attributes = perf_attributes(PERF_COUNT_SW_DUMMY);
    attributes.disabled = 1;
    attributes.watermark = 1;
    attributes.wakeup_watermark = 1;
    for (int cpu = 0, cpus = get_nprocs_conf(); cpu < cpus; cpu++) {
        AUTO_CLOSE int event = perf_open(&attributes, -1, cpu);
        if (event < 0 && errno == ENODEV)
            continue;
        if (event < 0)
            return error_errno(errno, "cannot open a perf event on CPU %d", cpu);
        void *page = mmap(NULL, PAGE_BYTES + BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
        if (page == MAP_FAILED)
            return error_advise(error_errno(errno, "cannot map a perf buffer"),
                                "raise the limit on locked memory (ulimit -l)");
        vector_push(&sideband->buffers, (struct sideband_buffer){TAKE_FD(event), cpu, page});
    }
    return NULL;
}

static int listen_to(void *context, pid_t tid, int round) {
    (void)round;
    struct sideband *sideband = context;
    struct perf_event_attr attributes = perf_attributes(PERF_COUNT_SW_DUMMY);
    attributes.inherit = tid >= 0;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
    attributes.sample_id_all = 1;
    attributes.sample_type = PERF_SAMPLE_TIME;
    VECTOR_FOR_EACH(buffer, &sideband->buffers) {
        int event = perf_open(&attributes, tid, buffer->cpu);
        if (event < 0)
            return errno;
        vector_push(&sideband->events, event);
        if (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, buffer->event) != 0)
            return errno;
    }
    return 0;
}

// The new events open before the old ones close, so a change may be heard twice but is never missed.
struct error *sideband_hear_all(struct sideband *sideband) {
    descriptor_vector replaced = sideband->events;
    sideband->events = (descriptor_vector){0};
    int failure = listen_to(sideband, -1, 0);
    close_descriptors(&replaced);
    return failure == 0 ? NULL : error_errno(failure, "cannot follow the mappings of processes");
}

struct error *sideband_open(struct sideband *sideband, const pid_vector *pids) {
    TRY(open_buffers(sideband));
    return pids ? perf_each_thread(pids, listen_to, sideband) : sideband_hear_all(sideband);
}

static struct sideband_change mapping_change(const struct mmap2_record *record) {
    static const char deleted[] = " (deleted)";
    char *path = xstrdup(strcmp(record->path, "//anon") == 0 ? "" : record->path);
    size_t length = strlen(path);
    if (length > strlen(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0)
        path[length - strlen(deleted)] = '\0';
    struct mapping mapping = {
        .start = record->address,
        .end = record->address + record->length,
        .file_offset = record->inode != 0 ? record->offset : 0,
        .device = makedev(record->major, record->minor),
        .inode = record->inode,
        .path = path,
    };
    return (struct sideband_change){{.change = PROCESS_MAPPED, .pid = (pid_t)record->pid, .mapping = mapping},
                                    .text = path};
}

static struct sideband_change exec_change(const struct comm_record *record) {
    char *name = xstrdup(record->name);
    return (struct sideband_change){{.change = PROCESS_EXECED, .pid = (pid_t)record->pid, .name = name}, .text = name};
}

static void queue_record(struct sideband *sideband, const union record *record) {
    struct sideband_change change;
    if (record->header.type == PERF_RECORD_MMAP2) {
        change = mapping_change(&record->mmap);
    } else if (record->header.type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        change = exec_change(&record->comm);
    } else {
        sideband->births += record->header.type == PERF_RECORD_FORK;
        sideband->has_lost |= record->header.type == PERF_RECORD_LOST;
        return;
    }
    memcpy(&change.event.time_ns, (const char *)record + record->header.size - 8, 8);
    change.arrival = sideband->arrivals++;
    vector_push(&sideband->changes, change);
}

static void read_buffer(struct sideband *sideband, struct perf_event_mmap_page *page) {
    const char *data = (const char *)page + PAGE_BYTES;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = page->data_tail;
    while (tail < head) {
        size_t offset = tail % BUFFER_BYTES;
        size_t size = ((const struct perf_event_header *)(data + offset))->size;
        union record record;
        if (size >= sizeof record.header + 8 && size <= sizeof record) {
            size_t before_wrap = MIN(size, BUFFER_BYTES - offset);
            memcpy(&record, data + offset, before_wrap);
            memcpy((char *)&record + before_wrap, data, size - before_wrap);
            queue_record(sideband, &record);
        }
        tail += MAX(size, sizeof record.header);
    }
    __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

static int compare_changes(const void *left, const void *right) {
    const struct sideband_change *a = left;
    const struct sideband_change *b = right;
    return a->event.time_ns != b->event.time_ns ? COMPARE(a->event.time_ns, b->event.time_ns)
                                                : COMPARE(a->arrival, b->arrival);
}

static void drop_taken(struct sideband *sideband) {
    if (sideband->taken == 0)
        return;
    struct sideband_change *changes = sideband->changes.items;
    for (size_t i = 0; i < sideband->taken; i++)
        free(changes[i].text);
    sideband->changes.count -= sideband->taken;
    memmove(changes, changes + sideband->taken, sideband->changes.count * sizeof *changes);
    sideband->taken = 0;
}

void sideband_collect(struct sideband *sideband) {
    drop_taken(sideband);
    VECTOR_FOR_EACH(buffer, &sideband->buffers)
        read_buffer(sideband, buffer->page);
    vector_sort(&sideband->changes, compare_changes);
}

// An exec maps the program before anything else.
static const char *find_program(const struct sideband *sideband, pid_t pid) {
    for (size_t i = sideband->taken; i < sideband->changes.count; i++) {
        const struct process_event *event = &sideband->changes.items[i].event;
        if (event->pid == pid && (event->change != PROCESS_MAPPED || event->mapping.inode != 0))
            return event->mapping.path;
    }
    return NULL;
}

bool sideband_is_empty(const struct sideband *sideband) {
    return sideband->taken == sideband->changes.count;
}

const struct process_event *sideband_take(struct sideband *sideband, uint64_t time_ns) {
    if (sideband_is_empty(sideband) || sideband->changes.items[sideband->taken].event.time_ns > time_ns)
        return NULL;
    struct process_event *event = &sideband->changes.items[sideband->taken++].event;
    if (event->change == PROCESS_EXECED)
        event->path = find_program(sideband, event->pid);
    return event;
}

void sideband_close(struct sideband *sideband) {
    close_descriptors(&sideband->events);
    VECTOR_FOR_EACH(buffer, &sideband->buffers) {
        munmap(buffer->page, PAGE_BYTES + BUFFER_BYTES);
        close(buffer->event);
    }
    vector_free(&sideband->buffers);
    sideband->taken = sideband->changes.count;
    drop_taken(sideband);
    vector_free(&sideband->changes);
}

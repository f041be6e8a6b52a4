#include "engine/bpf/probes.h"

#include "base/file.h"
#include "engine/bpf/background.h"
#include "engine/bpf/usdt.h"
#include "object/object.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

_Static_assert(BPF_PROBE_ARGUMENTS == PROBE_ARGUMENTS && BPF_PROBE_READS == PROBE_READS &&
                   BPF_PROBE_READ_SIZE == PROBE_READ_SIZE && BPF_PROBE_HOPS == PROBE_HOPS,
               "the BPF program must capture what a probe may ask for");

static struct bpf_probe describe_probe(const struct probe *probe, pid_t pid, uint32_t cookie) {
    struct bpf_probe capture = {.pid = (uint32_t)pid, .cookie = cookie, .with_stack = probe->with_stack};
    for (size_t i = 0; i < PROBE_READS; i++) {
        const struct probe_read *read = &probe->reads[i];
        capture.reads[i] = (struct bpf_probe_read){
            .size = read->size, .argument = read->argument, .hops = read->hops, .is_string = read->is_string};
        memcpy(capture.reads[i].offsets, read->offsets, sizeof read->offsets);
    }
    return capture;
}

// `site` arrives with the file's addresses in place of its offsets.
static struct error *add_site(struct probes *probes, struct probe_site site, const struct bpf_probe *capture) {
    if (!object_file_offset(site.object, site.offset, &site.offset) ||
        (site.semaphore != 0 && !object_file_offset(site.object, site.semaphore, &site.semaphore)))
        return error_new("a probe lies outside %s", object_info(site.object)->path);
    site.id = ++probes->last_id;
    int failure = bpf_map_store(programs_map(probes->programs, "probes"), &site.id, capture, BPF_ANY);
    if (failure != 0)
        return error_errno(failure, "cannot add a probe");
    object_hold(site.object);
    vector_push(&probes->sites, site);
    probes->waiting++;
    return NULL;
}

struct error *probes_add(struct probes *probes, const struct process *process, const struct probe *probe,
                         uint32_t cookie) {
    const struct mapping *mapping = process_find_mapping(process, probe->address);
    if (!mapping || !mapping->object)
        return error_new("a probe in process %d lies in no file", process->pid);
    struct bpf_probe capture = describe_probe(probe, process->pid, cookie);
    struct probe_site site = {.pid = process->pid, .object = mapping->object, .link = -1};
    if (!probe->usdt_name) {
        site.offset = probe->address - mapping->bias;
        call_operands(capture.operands, BPF_PROBE_ARGUMENTS);
        return add_site(probes, site, &capture);
    }
    for (size_t i = 0, count = object_probe_count(mapping->object); i < count; i++) {
        struct object_probe note = object_probe_at(mapping->object, i);
        if (strcmp(note.name, probe->usdt_name) != 0 || strcmp(note.provider, probe->usdt_provider) != 0)
            continue;
        site.offset = note.address;
        site.semaphore = note.semaphore;
        usdt_parse_operands(note.arguments, capture.operands, BPF_PROBE_ARGUMENTS);
        TRY(add_site(probes, site, &capture));
    }
    if (site.offset == 0)
        return error_new("%s has no probe %s:%s", mapping->path, probe->usdt_provider, probe->usdt_name);
    return NULL;
}

// BPF_LINK_CREATE's attributes for BPF_TRACE_UPROBE_MULTI (linux/bpf.h of 6.6).
struct multi_link_attributes {
    uint32_t program, target, attach_type, link_flags;
    const char *path;
    const uint64_t *offsets, *semaphores, *cookies;
    uint32_t count, flags, pid, unused;
};

// Links `first` and the waiting sites after it that may share its link. Returns a descriptor, or -1 with errno set.
static int link_many(struct probes *probes, struct probe_site *first, const char *path) {
    AUTO_VECTOR u64_vector offsets = {0};
    AUTO_VECTOR u64_vector semaphores = {0};
    AUTO_VECTOR u64_vector cookies = {0};
    for (struct probe_site *site = first; site < probes->sites.items + probes->sites.count; site++) {
        if (site->object != first->object || site->pid != first->pid)
            continue;
        vector_push(&offsets, site->offset);
        vector_push(&semaphores, site->semaphore);
        vector_push(&cookies, site->id);
        if (site != first)
            object_release(TAKE(site->object));
    }
    struct multi_link_attributes attributes = {
        .program = (uint32_t)programs_hook(probes->programs, "on_probe"),
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = path,
        .offsets = offsets.items,
        .semaphores = semaphores.items,
        .cookies = cookies.items,
        .count = (uint32_t)offsets.count,
        .pid = (uint32_t)first->pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes);
}

// The older way, through a perf event. The folder's `format` gives the bits of `config`.
static int link_one(struct probes *probes, const struct probe_site *site, const char *path) {
    AUTO_BUFFER struct buffer type = {0};
    struct error *error = read_file("/sys/bus/event_source/devices/uprobe/type", 32, &type);
    if (error) {
        error_free(error);
        errno = ENOTSUP;
        return -1;
    }
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)strtoul(buffer_text(&type), NULL, 10),
        .config = site->semaphore << 32,
        .uprobe_path = (uint64_t)(uintptr_t)path,
        .probe_offset = site->offset,
    };
    AUTO_CLOSE int event = perf_open(&attributes, site->pid, -1);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->id);
    return event < 0 ? -1
                     : bpf_link_create(programs_hook(probes->programs, "on_probe"), event, BPF_PERF_EVENT, &options);
}

struct error *probes_attach(struct probes *probes) {
    struct error *error = NULL;
    for (size_t i = 0; probes->waiting > 0 && i < probes->sites.count; i++) {
        struct probe_site *site = &probes->sites.items[i];
        if (!site->object)
            continue;
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", object_fd(site->object));
        site->link = probes->programs->has_multi_probes ? link_many(probes, site, path) : link_one(probes, site, path);
        if (site->link < 0 && errno != ESRCH && !error)
            error = error_errno(errno, "cannot place probes in %s", object_info(site->object)->path);
        object_release(TAKE(site->object));
    }
    probes->waiting = 0;
    return error;
}

static void *close_link(void *descriptor) {
    close((int)(intptr_t)descriptor);
    return NULL;
}

void probes_remove(struct probes *probes, pid_t pid) {
    size_t kept = 0;
    VECTOR_FOR_EACH(site, &probes->sites) {
        if (pid != 0 && site->pid != pid) {
            probes->sites.items[kept++] = *site;
            continue;
        }
        bpf_map_delete_elem(programs_map(probes->programs, "probes"), &site->id);
        object_release(site->object);
        if (site->link >= 0)
            run_in_background(close_link, (void *)(intptr_t)site->link);
    }
    probes->sites.count = kept;
}

void probes_free(struct probes *probes) {
    probes_remove(probes, 0);
    vector_free(&probes->sites);
}

// A BPF program cannot read a page that is not in memory. That is nearly always constant data, which can be read late.
static size_t read_late(const struct process *process, uint64_t address, uint16_t wanted, uint8_t *bytes) {
    size_t size = MIN((size_t)(wanted & ~READ_IS_STRING), PROBE_READ_SIZE);
    if (wanted & READ_IS_STRING)
        return process_read_string(process, address, (char *)bytes, size) ? strlen((char *)bytes) + 1 : 0;
    return process_read(process, address, bytes, size) ? size : 0;
}

void probe_values_unpack(struct bpf_probe_values *values, const struct process *process, struct probe_hit *hit) {
    memcpy(hit->arguments, values->arguments, sizeof hit->arguments);
    for (size_t i = 0; i < PROBE_READS; i++) {
        hit->reads[i].bytes = values->bytes[i];
        hit->reads[i].size = values->sizes[i];
        if (values->sizes[i] == 0 && values->addresses[i] != 0)
            hit->reads[i].size = read_late(process, values->addresses[i], values->wanted[i], values->bytes[i]);
    }
}

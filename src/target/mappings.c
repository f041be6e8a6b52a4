#include "target/mappings.h"

#include "target/mapped_file.h"
#include "target/procfs.h"

#include <errno.h>

// A process that maps and unmaps at ever new addresses leaves this many behind before they are dropped.
enum {
    MOST_UNMAPPED = 1024
};

static struct mapping copy_mapping(const struct mapping *mapping) {
    struct mapping copy = *mapping;
    copy.path = xstrdup(mapping->path);
    if (copy.object)
        object_hold(copy.object);
    return copy;
}

static void free_mapping(const struct mapping *mapping) {
    free((char *)mapping->path);
    object_release(mapping->object);
}

static size_t first_ending_after(const struct process *process, uint64_t address) {
    size_t low = 0;
    for (size_t high = process->mapping_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (process->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Whether the addresses that two mappings share hold the same bytes of the same file.
static bool same_content(const struct mapping *a, const struct mapping *b) {
    if (a->inode != b->inode || (a->inode != 0 && a->start - a->file_offset != b->start - b->file_offset))
        return false;
    return a->inode != 0 ? a->device == b->device : strcmp(a->path, b->path) == 0;
}

static bool joins(const struct mapping *a, const struct mapping *b) {
    return same_content(a, b) && a->object == b->object;
}

// Puts `added` in place, taking it over. Neighbours of the same content merge with it, which keeps a JIT compiler's
// many small changes of protection to a few entries.
static enum mappings_change overlay(struct process *process, struct mapping added) {
    enum mappings_change change = added.object ? MAPPINGS_NEW_OBJECT : MAPPINGS_GREW;
    size_t first = first_ending_after(process, added.start ? added.start - 1 : 0);
    size_t last = first;
    struct mapping before = {0};
    struct mapping after = {0};
    for (uint64_t end = added.end; last < process->mapping_count && process->mappings[last].start <= end; last++) {
        const struct mapping *old = &process->mappings[last];
        if (joins(old, &added)) {
            added.file_offset = old->start < added.start ? old->file_offset : added.file_offset;
            added.start = MIN(added.start, old->start);
            added.end = MAX(added.end, old->end);
        } else {
            if (old->start < added.end && old->end > added.start)
                change = MAPPINGS_REPLACED;
            if (old->start < added.start) {
                before = copy_mapping(old);
                before.end = added.start;
            }
            if (old->end > added.end) {
                after = copy_mapping(old);
                after.file_offset += added.end - old->start;
                after.start = added.end;
            }
        }
        free_mapping(old);
    }
    size_t pieces = 1 + (before.path != NULL) + (after.path != NULL);
    size_t tail = process->mapping_count - last;
    process->mappings = xrealloc(process->mappings, process->mapping_count + pieces, sizeof added);
    memmove(&process->mappings[first + pieces], &process->mappings[last], tail * sizeof added);
    process->mapping_count = first + pieces + tail;
    if (before.path)
        process->mappings[first++] = before;
    process->mappings[first++] = added;
    if (after.path)
        process->mappings[first] = after;
    return change;
}

// Executable memory that the kernel backs with a file of its own making.
static bool is_memory_file(struct str path) {
    return str_starts_with(path, "/memfd:") || str_starts_with(path, "/dev/zero") || str_starts_with(path, "/SYSV") ||
           str_starts_with(path, "/anon_hugepage") || str_starts_with(path, "/dev/shm/");
}

static struct error *open_object(struct mapping_context *context, const struct process *process,
                                 struct mapping *mapping) {
    if (strcmp(mapping->path, "[vdso]") == 0) {
        mapping->file_offset = 0;
        if (!context->vdso)
            TRY(object_open_vdso(context->store, &context->vdso));
        mapping->object = object_hold(context->vdso);
        return NULL;
    }
    AUTO_CLOSE int file = mapped_file_open(process, mapping);
    if (file < 0)
        return error_errno(errno, "%s", mapping->path);
    struct object_source source = {.fd = file, .path = mapping->path, .root_fd = process->root_fd};
    return object_open(context->store, &source, &mapping->object);
}

static void describe(struct mapping_context *context, const struct process *process, struct mapping *mapping) {
    struct str path = str_from(mapping->path);
    if (mapping->inode == 0 && !str_is(path, "[vdso]")) {
        mapping->is_jit = !str_is(path, "[vsyscall]") && !str_starts_with(path, "[uprobes");
        return;
    }
    struct error *error = open_object(context, process, mapping);
    if (!error && !object_bias(mapping->object, mapping->start, mapping->file_offset, &mapping->bias)) {
        object_release(TAKE(mapping->object));
        error = error_new("%s: no segment holds the part that is mapped", mapping->path);
    }
    mapping->is_jit = error && is_memory_file(path);
    // A jitdump is mapped as code only so that profilers see it.
    if (error && !mapping->is_jit && !str_ends_with(path, ".dump") && process_live_thread(process)) {
        error = error_advise(error, "its functions have no names, and stacks stop there");
        context->warn(context->warn_context, error->message);
    }
    error_free(error);
}

static enum mappings_change add(struct mapping_context *context, struct process *process, const struct maps_line *line,
                                bool trust_inode) {
    struct str path = line->path;
    str_take_suffix(&path, " (deleted)");
    if (line->inode == 0 && !str_starts_with(path, "[v") && !str_starts_with(path, "[uprobes"))
        path = STR("");
    struct mapping mapping = {.start = line->start,
                              .end = line->end,
                              .file_offset = line->file_offset,
                              .device = line->device,
                              .inode = line->inode,
                              .path = str_copy(path)};
    const struct mapping *known = process_find_mapping(process, mapping.start);
    bool is_known = known && known->end >= mapping.end && same_content(known, &mapping);
    if (!is_known || !(trust_inode || known->is_jit))
        describe(context, process, &mapping);
    else
        mapping.object = known->object ? object_hold(known->object) : NULL;
    if (is_known && (mapping.object == known->object || !mapping.object)) {
        free_mapping(&mapping);
        return MAPPINGS_SAME;
    }
    return overlay(process, mapping);
}

enum mappings_change mappings_add(struct mapping_context *context, struct process *process,
                                  const struct mapping *reported) {
    struct maps_line line = {.start = reported->start,
                             .end = reported->end,
                             .file_offset = reported->file_offset,
                             .device = reported->device,
                             .inode = reported->inode,
                             .path = str_from(reported->path)};
    // A library that is rebuilt between dlclose and dlopen often gets its old inode back, so look at the file again.
    return line.start < line.end ? add(context, process, &line, false) : MAPPINGS_SAME;
}

enum mappings_change mappings_read(struct mapping_context *context, struct process *process, bool only_gaps) {
    AUTO_BUFFER struct buffer text = {0};
    pid_t tid = process_live_thread(process);
    if (!tid || !procfs_read(tid, "maps", &text))
        return MAPPINGS_SAME;
    process->live_tid = tid;
    AUTO_VECTOR VECTOR(struct maps_line) lines = {0};
    for (struct str rest = buffer_str(&text); rest.length;) {
        struct maps_line line;
        if (procfs_parse_maps_line(str_take_until(&rest, '\n'), &line) && line.executable)
            vector_push(&lines, line);
    }
    enum mappings_change change = MAPPINGS_SAME;
    if (lines.count && process->mapping_count > lines.count + MOST_UNMAPPED) {
        mappings_clear(process);
        change = MAPPINGS_REPLACED;
    }
    VECTOR_FOR_EACH(line, &lines) {
        const struct mapping *known = process_find_mapping(process, line->start);
        if (only_gaps && known && known->object)
            continue;
        enum mappings_change step = add(context, process, line, true);
        change = MAX(change, step);
    }
    return change;
}

void mappings_copy(struct process *child, const struct process *parent) {
    mappings_clear(child);
    child->mappings = xcalloc(parent->mapping_count + 1, sizeof *child->mappings);
    child->mapping_count = parent->mapping_count;
    for (size_t i = 0; i < parent->mapping_count; i++)
        child->mappings[i] = copy_mapping(&parent->mappings[i]);
}

void mappings_clear(struct process *process) {
    for (size_t i = 0; i < process->mapping_count; i++)
        free_mapping(&process->mappings[i]);
    free(TAKE(process->mappings));
    process->mapping_count = 0;
}

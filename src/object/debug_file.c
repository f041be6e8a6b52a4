// Finds an object's separate debug file, where gdb would look and on debuginfod servers.
#include "object/private.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// A search for the file of one build ID.
struct search {
    struct object *object;
    enum table_file wanted;
    const char *build_id;
    struct table layout; // of the file, once it is found
};

static const char *debug_directory(void) {
    const char *chosen = secure_getenv("WICK_DEBUG_DIR");
    return chosen ? chosen : "/usr/lib/debug";
}

// Closes `located`.
static int reopen_regular(int located) {
    AUTO_CLOSE int path_descriptor = located;
    return reopen_regular_file(path_descriptor);
}

// The target's user may have made any part of the path, so no link is followed and ".." is refused.
static int locate_without_links(int root_fd, const char *path) {
    int at = root_fd < 0 ? open("/", O_PATH | O_CLOEXEC) : fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    for (struct str rest = str_from(path); rest.length && at >= 0;) {
        AUTO_FREE char *part = str_copy(str_take_until(&rest, '/'));
        if (!part[0])
            continue;
        AUTO_CLOSE int parent = at;
        at = strcmp(part, "..") == 0 ? -1 : openat(parent, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return at;
}

// Some distributions fill .build-id with links. They are resolved as the target would, never leaving its root.
static int locate_in_root(int root_fd, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int located = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
    return located >= 0 || errno == ENOENT ? located : locate_without_links(root_fd, path);
}

// A debug file of another build would give wrong names. Without a build ID, its code must at least lie where ours does.
static bool is_same_build(const struct search *search, const struct table *layout) {
    struct facts_record facts = layout_facts(layout);
    if (strcmp(table_string(layout, facts.build_id), search->build_id) != 0)
        return false;
    if (search->build_id[0])
        return true;
    const struct object_info *info = &search->object->info;
    size_t count;
    const struct object_segment *segments = TABLE_ARRAY(layout, LAYOUT_SEGMENTS, struct object_segment, &count);
    bool same = count == info->segment_count && facts.entry == info->entry;
    for (size_t i = 0; same && i < count; i++)
        same = segments[i].address == info->segments[i].address &&
               segments[i].memory_size == info->segments[i].memory_size;
    return same;
}

// Takes over `fd`, which may be -1.
static bool consider(struct search *search, int fd) {
    struct input_file file;
    if (!input_file_adopt(&file, fd))
        return false;
    const struct file_identity *own = &search->object->files[FILE_OBJECT].identity;
    if (file.identity.inode != own->inode || file.identity.device != own->device) {
        struct table_request request = {.kind = TABLE_LAYOUT};
        error_free(store_load_table(search->object->store, &file, request, &search->layout));
    }
    if (search->layout.header && is_same_build(search, &search->layout)) {
        search->object->files[search->wanted] = file;
        return true;
    }
    table_free(&search->layout);
    close(file.fd);
    return false;
}

static bool is_hexadecimal(const char *text) {
    return strlen(text) > 2 && text[strspn(text, "0123456789abcdef")] == '\0';
}

static bool try_build_id(struct search *search, int root_fd) {
    if (!is_hexadecimal(search->build_id))
        return false;
    AUTO_FREE char *name = xasprintf(".build-id/%.2s/%s.debug", search->build_id, search->build_id + 2);
    AUTO_FREE char *ours = xasprintf("%s/%s", debug_directory(), name);
    AUTO_FREE char *theirs = xasprintf("/usr/lib/debug/%s", name);
    return consider(search, reopen_regular(open(ours, O_PATH | O_CLOEXEC))) ||
           (root_fd >= 0 && consider(search, reopen_regular(locate_in_root(root_fd, theirs))));
}

static bool try_path(struct search *search, int root_fd, const char *prefix, const char *middle, const char *name) {
    const struct object_info *info = &search->object->info;
    int folder_length = name[0] == '/' ? 0 : (int)(info->name - info->path);
    AUTO_FREE char *path = xasprintf("%s%.*s%s%s", prefix, folder_length, info->path, middle, name);
    return consider(search, reopen_regular(locate_without_links(root_fd, path)));
}

static bool try_link(struct search *search, int root_fd, const char *name) {
    return name[0] && (try_path(search, root_fd, "", "", name) || try_path(search, root_fd, "", ".debug/", name) ||
                       try_path(search, root_fd, "/usr/lib/debug", "", name));
}

static bool try_debuginfod(struct search *search) {
    return is_hexadecimal(search->build_id) &&
           consider(search,
                    debuginfod_fetch(&search->object->store->downloads, search->build_id, search->object->info.name));
}

static bool run_search(struct search *search, int root_fd, const char *link, bool is_remote) {
    return try_build_id(search, root_fd) || try_link(search, root_fd, link) || (is_remote && try_debuginfod(search));
}

static void find_files(struct object *object, int root_fd, bool is_remote) {
    struct search debug = {object, FILE_DEBUG, object->info.build_id, {0}};
    if (object->facts.has_dwarf && object->facts.alt_link) {
        // A worker takes its files in order, so the object stands in as its own debug file.
        object->files[FILE_DEBUG] = object->files[FILE_OBJECT];
        object->files[FILE_DEBUG].fd = fcntl(object_fd(object), F_DUPFD_CLOEXEC, 0);
    } else if (object->facts.has_dwarf ||
               !run_search(&debug, root_fd, table_string(&object->layout, object->facts.debug_link), is_remote)) {
        return;
    }
    const struct table *layout = debug.layout.header ? &debug.layout : &object->layout;
    struct facts_record facts = layout_facts(layout);
    object->has_dwarf = facts.has_dwarf;
    struct search alt = {object, FILE_ALT_DEBUG, table_string(layout, facts.alt_build_id), {0}};
    if (alt.build_id[0])
        run_search(&alt, root_fd, table_string(layout, facts.alt_link), is_remote);
    table_free(&alt.layout);
    table_free(&debug.layout);
}

void object_find_debug_files(struct object *object, int root_fd) {
    find_files(object, root_fd, false);
}

void object_fetch_debug_files(struct object *object) {
    if (object->asked_debuginfod)
        return;
    object->asked_debuginfod = true;
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    if (servers && servers[0] && !object->has_dwarf && object->files[FILE_DEBUG].fd < 0)
        find_files(object, -1, true);
}

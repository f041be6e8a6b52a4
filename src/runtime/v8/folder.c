#include "runtime/v8/folder.h"

#include "base/file.h"
#include "runtime/v8/logs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum {
    READ_BYTES = 256 << 10,
    MOST_BYTES_A_POLL = 256 << 20,
    LONGEST_RECORD = 1 << 20,
    TRIM_BYTES = 4 << 20,
    MOST_FILES = 1 << 14,
};

// A file is named ...-PID followed by one of these endings.
struct log_type {
    const char *ending;
    const char *separator; // ends a record
    void (*read)(struct v8_log *log, struct str record);
};

static const struct log_type log_types[] = {
    {"-code.log", "\n", v8_log_read_code_line},
    {"-alloc.log", "\n", v8_log_read_allocation_line},
    {"-trace.json", "}},", v8_log_read_trace_event},
};

struct log_file {
    const struct log_type *type;
    struct v8_log log;
    off_t offset, trimmed;
    struct buffer pending;
    bool knows_epoch;
};

struct error *v8_folder_open(struct runtime_recording *recording, const struct launch_plan *plan,
                             struct v8_folder **folder) {
    *folder = recording->shared;
    if (*folder)
        return NULL;
    // Node.js gives these characters a meaning in the options that will hold the path.
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *path =
        xasprintf("%s/wick-node-XXXXXX", parent && *parent == '/' && !strpbrk(parent, "\"\\%$") ? parent : "/tmp");
    if (!mkdtemp(path))
        return error_errno(errno, "cannot make %s", path);
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    // The program may change its user and must still reach the files, though it need not list them.
    if (descriptor < 0 || fchmod(descriptor, 0711) != 0 ||
        (plan->uid != geteuid() && fchown(descriptor, plan->uid, plan->gid) != 0)) {
        struct error *error = error_errno(errno, "cannot prepare %s", path);
        close_descriptor(&descriptor);
        rmdir(path);
        return error;
    }
    recording->shared = *folder = xcalloc(1, sizeof(**folder));
    **folder = (struct v8_folder){.path = TAKE(path), .descriptor = descriptor, .uid = plan->uid};
    return NULL;
}

struct error *v8_folder_add_file(const struct v8_folder *folder, const char *name, struct str contents, mode_t mode) {
    AUTO_CLOSE int file = openat(folder->descriptor, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int code = file < 0 || fchmod(file, mode) != 0 ? errno : write_fully(file, contents.data, contents.length);
    return code ? error_errno(code, "cannot write %s/%s", folder->path, name) : NULL;
}

static const struct log_type *type_of_file(struct str name, pid_t *pid) {
    for (size_t i = 0; i < ARRAY_SIZE(log_types); i++) {
        uint64_t number;
        if (str_take_suffix(&name, log_types[i].ending) &&
            str_to_u64(str_skip(name, str_find_last_char(name, '-') + 1), &number) && number <= INT32_MAX) {
            *pid = (pid_t)number;
            return &log_types[i];
        }
    }
    return NULL;
}

static int64_t nanoseconds(struct timespec time) {
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

// V8's log counts from its own start. Its last line was written no later than the file last changed.
static void set_epoch(struct log_file *file, const struct stat *status) {
    struct timespec wall;
    struct timespec monotonic;
    clock_gettime(CLOCK_REALTIME, &wall);
    clock_gettime(CLOCK_MONOTONIC, &monotonic);
    int64_t changed = nanoseconds(monotonic) - MAX(0, nanoseconds(wall) - nanoseconds(status->st_mtim));
    uint64_t latest = 0;
    uint64_t last = 0;
    for (struct str rest = buffer_str(&file->pending); rest.length;) {
        last = v8_log_line_time_ns(str_take_until(&rest, '\n'));
        latest = MAX(latest, last);
    }
    if (changed > (int64_t)latest && (!file->log.epoch_ns || (uint64_t)changed - latest < file->log.epoch_ns))
        file->log.epoch_ns = (uint64_t)changed - latest;
    // From here on it stays, so that events keep their order.
    file->knows_epoch = last != 0;
}

static void read_records(struct log_file *file) {
    const char *separator = file->type->separator;
    struct str rest = buffer_str(&file->pending);
    for (size_t end; (end = str_find(rest, separator)) != STR_NOT_FOUND;) {
        end += strlen(separator);
        struct str record = str_head(rest, end - 1);
        str_take_prefix(&record, "{\"traceEvents\":[");
        file->type->read(&file->log, record);
        rest = str_skip(rest, end);
    }
    file->pending.length = rest.length <= LONGEST_RECORD ? rest.length : 0;
    if (file->pending.length)
        memmove(file->pending.data, rest.data, rest.length);
    else
        buffer_free(&file->pending);
}

static void read_new_bytes(struct log_file *file, int descriptor, const struct stat *status) {
    for (off_t end = MIN(status->st_size, file->offset + MOST_BYTES_A_POLL); file->offset < end;) {
        // V8's log is taken whole, so that its clock is set by its last line.
        size_t wanted = (size_t)MIN(end - file->offset, file->type == log_types ? MOST_BYTES_A_POLL : READ_BYTES);
        ssize_t size = pread(descriptor, buffer_reserve(&file->pending, wanted), wanted, file->offset);
        if (size <= 0)
            return;
        file->pending.length += (size_t)size;
        file->offset += size;
        if (file->type == log_types && !file->knows_epoch)
            set_epoch(file, status);
        read_records(file);
    }
    // What has been read need not take up the disk.
    if (file->offset - file->trimmed >= TRIM_BYTES &&
        fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, file->offset) == 0)
        file->trimmed = file->offset;
}

static void poll_file(struct runtime_recording *recording, const struct dirent *entry) {
    struct v8_folder *folder = recording->shared;
    pid_t pid;
    const struct log_type *type = type_of_file(str_from(entry->d_name), &pid);
    struct log_file *file = map_get_pointer(&folder->files, entry->d_ino);
    struct stat status;
    if (!type || (!file && folder->files.count >= MOST_FILES) ||
        fstatat(folder->descriptor, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= (file ? file->offset : 0))
        return;
    AUTO_CLOSE int descriptor = openat(folder->descriptor, entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != folder->uid)
        return;
    if (!file) {
        file = xcalloc(1, sizeof(*file));
        *file = (struct log_file){.type = type, .log = {.recording = recording, .pid = pid}};
        map_put_pointer(&folder->files, entry->d_ino, file);
    }
    folder->awaits_trace = folder->awaits_trace && type->read != v8_log_read_trace_event;
    read_new_bytes(file, descriptor, &status);
}

static void visit_files(struct runtime_recording *recording,
                        void (*visit)(struct runtime_recording *recording, const struct dirent *entry)) {
    const struct v8_folder *folder = recording->shared;
    int descriptor = openat(folder->descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!listing) {
        close_descriptor(&descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        visit(recording, entry);
    closedir(listing);
}

void v8_folder_poll(struct runtime_recording *recording) {
    if (recording->shared)
        visit_files(recording, poll_file);
}

static void remove_file(struct runtime_recording *recording, const struct dirent *entry) {
    const struct v8_folder *folder = recording->shared;
    unlinkat(folder->descriptor, entry->d_name, 0);
}

static void remove_report(struct runtime_recording *recording, const struct dirent *entry) {
    pid_t pid;
    if (type_of_file(str_from(entry->d_name), &pid) || strcmp(entry->d_name, "settings.json") == 0)
        remove_file(recording, entry);
}

static bool is_in_use(const struct v8_folder *folder) {
    VECTOR_FOR_EACH(pid, &folder->users) {
        // A process that has ended but not been waited for has no program.
        char path[32];
        char first;
        snprintf(path, sizeof(path), "/proc/%d/exe", *pid);
        if (readlink(path, &first, 1) > 0 || errno != ENOENT)
            return true;
    }
    return false;
}

void v8_folder_close(struct runtime_recording *recording) {
    struct v8_folder *folder = recording->shared;
    if (!folder)
        return;
    v8_folder_poll(recording);
    if (folder->awaits_trace && folder->users.count)
        runtime_warn(recording,
                     "no gc events: on this engine Node.js writes them as it exits, and it did not exit by itself");
    bool is_needed = is_in_use(folder) || (folder->is_inherited && recording->has_survivors);
    visit_files(recording, is_needed ? remove_report : remove_file);
    rmdir(folder->path);
    MAP_FOR_EACH(entry, &folder->files) {
        struct log_file *file = entry->pointer;
        v8_log_free(&file->log);
        buffer_free(&file->pending);
        free(file);
    }
    map_free(&folder->files);
    vector_free(&folder->users);
    close(folder->descriptor);
    free(folder->path);
    free(folder);
    recording->shared = NULL;
}

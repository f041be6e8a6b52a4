#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/memory.h"

int write_fully(int descriptor, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

struct error *read_descriptor(int descriptor, size_t limit, struct buffer *contents) {
    for (size_t total = 0; total <= limit;) {
        char *room = buffer_reserve(contents, 4096);
        ssize_t got = read(descriptor, room, contents->capacity - contents->length - 1);
        if (got == 0)
            return NULL;
        if (got < 0 && errno != EINTR)
            return error_errno(errno, "cannot read");
        contents->length += (size_t)MAX(got, 0);
        total += (size_t)MAX(got, 0);
    }
    return error_limit("larger than the limit of %zu bytes", limit);
}

struct error *read_file(const char *path, size_t limit, struct buffer *contents) {
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno(errno, "%s", path);
    return error_wrap(read_descriptor(descriptor, limit, contents), "%s", path);
}

void give_to_sudo_caller(int descriptor) {
    uint64_t user = 0;
    uint64_t group = 0;
    if (geteuid() != 0 || !str_to_u64(str_from(getenv("SUDO_UID")), &user) ||
        !str_to_u64(str_from(getenv("SUDO_GID")), &group))
        return;
    // A file system without owners refuses; the file is still good.
    (void)!fchown(descriptor, (uid_t)user, (gid_t)group);
}

// Hidden, so that a reader of the folder passes over it.
static char *temporary_path_for(const char *path) {
    uint32_t unique = 0;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
        unique = (uint32_t)getpid();
    struct str name = str_basename(str_from(path));
    return xasprintf("%.*s.%.200s.%08x.tmp", (int)(name.data - path), path, name.data, unique);
}

// The file that a link leads to is replaced, and not the link, unless another user could have planted it.
static char *final_path_for(const char *path) {
    struct stat link;
    bool is_own_link = lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid == geteuid();
    char *resolved = is_own_link ? realpath(path, NULL) : NULL;
    return resolved ? resolved : xstrdup(path);
}

static int open_temporary(struct output_file *file, mode_t mode, const struct stat *older) {
    file->temporary_path = temporary_path_for(file->path);
    int descriptor = open(file->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return -1;
    if (older && S_ISREG(older->st_mode))
        fchmod(descriptor, older->st_mode & 0777);
    give_to_sudo_caller(descriptor);
    return descriptor;
}

struct error *output_file_open(struct output_file *file, const char *path, mode_t mode) {
    bool is_stdout = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    *file = (struct output_file){.path = is_stdout ? xstrdup("standard output") : final_path_for(path)};
    struct stat older;
    bool exists = !is_stdout && lstat(file->path, &older) == 0;
    int descriptor = -1;
    if (is_stdout)
        descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (exists && !S_ISREG(older.st_mode) && (!S_ISLNK(older.st_mode) || older.st_uid == geteuid()))
        descriptor = open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);
    else
        descriptor = open_temporary(file, mode, exists ? &older : NULL);
    if (descriptor >= 0) {
        file->out = buffer_streaming_to(descriptor);
        return NULL;
    }
    struct error *error = error_errno(errno, "cannot write %s", path);
    free(TAKE(file->path));
    free(TAKE(file->temporary_path));
    return error;
}

static int sync_folder_of(const char *path) {
    AUTO_FREE char *folder = xasprintf("%.*s.", (int)(str_basename(str_from(path)).data - path), path);
    AUTO_CLOSE int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
}

// 0, or an errno.
static int commit(struct output_file *file) {
    error_free(buffer_flush(&file->out));
    if (file->out.write_error)
        return file->out.write_error;
    if (file->durable && fsync(file->out.descriptor) != 0)
        return errno;
    if (close(TAKE_FD(file->out.descriptor)) != 0)
        return errno;
    if (file->temporary_path && rename(file->temporary_path, file->path) != 0)
        return errno;
    return file->durable ? sync_folder_of(file->path) : 0;
}

struct error *output_file_close(struct output_file *file, struct error *outcome) {
    int code = outcome ? 0 : commit(file);
    if (code)
        outcome = error_errno(code, "cannot write %s", file->path);
    if (outcome && file->temporary_path)
        unlink(file->temporary_path);
    close_descriptor(&file->out.descriptor);
    buffer_free(&file->out);
    free(TAKE(file->path));
    free(TAKE(file->temporary_path));
    return outcome;
}

int reopen_regular_file(int path_descriptor) {
    struct stat status;
    if (path_descriptor < 0 || fstat(path_descriptor, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_descriptor);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

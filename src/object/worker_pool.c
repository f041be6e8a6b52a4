#include "object/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    PATIENCE_SECONDS = 60,
    MAX_ERROR_LENGTH = 1024,
    MAX_TABLE_SIZE = 1 << 30
};

// Any program that links the pool can be its own worker. glibc passes constructors the arguments of main().
__attribute__((constructor)) static void serve_if_worker(int argument_count, char **arguments) {
    if (argument_count == 1 && strcmp(arguments[0], WORKER_NAME) == 0)
        worker_serve();
}

static int spawn(int socket, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    posix_spawnattr_init(&attributes);
    // In a group of its own it is spared Ctrl-C, after which there are still frames to name.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    const char *libraries = secure_getenv("LD_LIBRARY_PATH");
    AUTO_FREE char *setting = libraries ? xasprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
    char *arguments[] = {(char *)WORKER_NAME, NULL};
    char *environment[] = {setting, NULL};
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static struct error *start(struct worker *worker) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(errno, "cannot start the ELF parser");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(ours, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    int failure = spawn(theirs, &worker->pid);
    if (failure)
        return error_errno(failure, "cannot start the ELF parser");
    worker->socket = TAKE_FD(ours);
    return NULL;
}

static void stop(struct worker *worker) {
    if (worker->socket < 0)
        return;
    // Were it reaped elsewhere, its id could be another's by now.
    if (waitpid(worker->pid, NULL, WNOHANG) == 0) {
        kill(worker->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
    }
    close(worker->socket);
    worker->socket = -1;
}

static bool send_job(int socket, const struct table_job *job) {
    struct iovec parts[] = {{(void *)&job->request, sizeof(job->request)},
                            {(void *)job->name, job->request.name_length}};
    union {
        char bytes[CMSG_SPACE(sizeof(job->files))];
        struct cmsghdr header;
    } control = {0};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
    size_t files_size = job->request.file_count * sizeof(int);
    if (files_size) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(files_size);
        control.header.cmsg_len = CMSG_LEN(files_size);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), job->files, files_size);
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
    return sent == (ssize_t)(parts[0].iov_len + parts[1].iov_len);
}

static bool receive(int socket, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t got = TEMP_FAILURE_RETRY(recv(socket, (char *)bytes + done, size - done, 0));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static bool receive_table(int socket, struct table *table) {
    struct table_header header;
    if (!receive(socket, &header, sizeof(header)) || header.size < sizeof(header) || header.size > MAX_TABLE_SIZE)
        return false;
    char *bytes = mmap(NULL, header.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    memcpy(bytes, &header, sizeof(header));
    *table = (struct table){(const struct table_header *)bytes, header.size};
    if (receive(socket, bytes + sizeof(header), header.size - sizeof(header)) && table_check(bytes, header.size))
        return true;
    table_free(table);
    return false;
}

// False when the worker itself fails, as opposed to refusing the file.
static bool exchange(int socket, const struct table_job *job, struct table *table, struct error **refusal) {
    reply_error_length length;
    if (!send_job(socket, job) || !receive(socket, &length, sizeof(length)))
        return false;
    if (length == 0)
        return receive_table(socket, table);
    char message[MAX_ERROR_LENGTH];
    if (length > sizeof(message) || !receive(socket, message, length))
        return false;
    *refusal = error_new("%.*s", (int)length, message);
    return true;
}

static struct error *run(struct worker *worker, const struct table_job *job, struct table *table) {
    for (;;) {
        bool is_fresh = worker->socket < 0;
        if (is_fresh)
            TRY(start(worker));
        struct error *refusal = NULL;
        if (exchange(worker->socket, job, table, &refusal))
            return refusal;
        bool timed_out = errno == EAGAIN;
        stop(worker);
        if (timed_out)
            return error_new("parsing it took more than %d s", PATIENCE_SECONDS);
        // An older worker may only have left because it was idle.
        if (is_fresh)
            return error_new("it is too malformed or too large to parse");
    }
}

static struct worker *choose(struct worker_pool *pool, uid_t owner) {
    pthread_mutex_lock(&pool->lock);
    struct worker *chosen = &pool->workers[0];
    for (struct worker *worker = pool->workers; worker < pool->workers + WORKER_COUNT; worker++) {
        if (worker->last_use && worker->next_owner == owner) {
            chosen = worker;
            break;
        }
        if (worker->last_use < chosen->last_use)
            chosen = worker;
    }
    chosen->next_owner = owner;
    chosen->last_use = ++pool->clock;
    pthread_mutex_unlock(&pool->lock);
    return chosen;
}

struct error *worker_pool_run(struct worker_pool *pool, const struct table_job *job, struct table *table) {
    struct worker *worker = choose(pool, job->owner);
    pthread_mutex_lock(&worker->lock);
    if (worker->owner != job->owner)
        stop(worker);
    worker->owner = job->owner;
    struct error *error = run(worker, job, table);
    pthread_mutex_unlock(&worker->lock);
    return error;
}

void worker_pool_init(struct worker_pool *pool) {
    *pool = (struct worker_pool){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < WORKER_COUNT; i++)
        pool->workers[i] = (struct worker){.lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1};
}

void worker_pool_free(struct worker_pool *pool) {
    for (size_t i = 0; i < WORKER_COUNT; i++)
        stop(&pool->workers[i]);
}

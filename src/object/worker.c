#include "object/worker.h"

#include "object/confine.h"
#include "object/parse/parse.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>

// Leaving gives back the memory that a large file took.
enum {
    IDLE_SECONDS = 5
};

static bool receive_request(struct table_request *request, int files[FILE_COUNT], char *name) {
    struct iovec part = {request, sizeof(*request)};
    union {
        char bytes[CMSG_SPACE(FILE_COUNT * sizeof(int))];
        struct cmsghdr header;
    } control = {0};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)};
    if (TEMP_FAILURE_RETRY(recvmsg(WORKER_SOCKET, &message, MSG_WAITALL)) != sizeof(*request) ||
        request->file_count > FILE_COUNT || request->name_length > MAX_MANGLED_NAME || (message.msg_flags & MSG_CTRUNC))
        return false;
    memcpy(files, control.bytes + CMSG_LEN(0), request->file_count * sizeof(int));
    name[request->name_length] = '\0';
    return !request->name_length ||
           recv(WORKER_SOCKET, name, request->name_length, MSG_WAITALL) == (ssize_t)request->name_length;
}

static bool reply(struct error *error, struct table_writer *table) {
    AUTO_BUFFER struct buffer out = buffer_streaming_to(WORKER_SOCKET);
    buffer_add_number(&out, error ? strlen(error->message) : 0, sizeof(reply_error_length));
    if (error)
        buffer_add(&out, error->message);
    else
        table_write(table, &out);
    struct error *failure = buffer_flush(&out);
    error_free(failure);
    return !failure;
}

static bool serve_one(struct parser *parser, const struct error *unconfined) {
    static char name[MAX_MANGLED_NAME + 1];
    struct table_job job = {.name = name};
    if (!receive_request(&job.request, job.files, name))
        return false;
    struct table_writer table = {0};
    struct error *error = unconfined ? error_new("%s", unconfined->message) : parser_run(parser, &job, &table);
    bool replied = reply(error, &table);
    error_free(error);
    table_writer_free(&table);
    for (size_t i = 0; i < job.request.file_count; i++)
        close(job.files[i]);
    return replied;
}

void worker_serve(void) {
    prctl(PR_SET_NAME, WORKER_NAME);
    // Its buffers are filled once and in order, so huge pages would only be more memory to clear.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    struct timeval idle = {.tv_sec = IDLE_SECONDS};
    setsockopt(WORKER_SOCKET, SOL_SOCKET, SO_RCVTIMEO, &idle, sizeof(idle));
    const struct error *unconfined = confine_process(WORKER_SOCKET);
    struct parser *parser = parser_new();
    while (serve_one(parser, unconfined)) {
    }
    _exit(0);
}

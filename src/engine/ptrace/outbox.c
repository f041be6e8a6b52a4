#include "engine/ptrace/outbox.h"

#include "base/units.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>

enum {
    MAX_OUTBOX_SIZE = 32 << 20,
    MAX_WARNING_SIZE = 256,
};

struct error *outbox_init(struct outbox *outbox) {
    *outbox = (struct outbox){.lock = PTHREAD_MUTEX_INITIALIZER, .descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return outbox->descriptor < 0 ? error_errno(errno, "cannot make an event descriptor") : NULL;
}

void outbox_free(struct outbox *outbox) {
    VECTOR_FOR_EACH(message, &outbox->messages)
        free(*message);
    vector_free(&outbox->messages);
    close_descriptor(&outbox->descriptor);
}

static struct message *new_message(enum message_type type, const char *name, size_t body_size) {
    struct message *message = xmalloc(sizeof *message + body_size);
    *message = (struct message){.type = type};
    snprintf(message->name, sizeof message->name, "%s", name ? name : "");
    return message;
}

static void post(struct outbox *outbox, struct message *message, size_t body_size) {
    pthread_mutex_lock(&outbox->lock);
    if (message->type == MESSAGE_SAMPLE && outbox->size > MAX_OUTBOX_SIZE) {
        outbox->lost++;
        free(message);
    } else {
        message->sample.time_ns = message->event.time_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
        outbox->size += sizeof *message + body_size;
        vector_push(&outbox->messages, message);
    }
    bool is_first = outbox->messages.count == 1;
    pthread_mutex_unlock(&outbox->lock);
    if (is_first)
        eventfd_write(outbox->descriptor, 1);
}

void outbox_post_sample(struct outbox *outbox, const struct raw_sample *sample) {
    size_t frames_size = sample->frame_count * sizeof *sample->frames;
    size_t stack_size = sample->remainder ? sample->remainder->stack_size : 0;
    struct message *message = new_message(MESSAGE_SAMPLE, sample->thread_name, frames_size + stack_size);
    message->sample = *sample;
    message->sample.thread_name = message->name;
    message->sample.frames = (const struct walk_frame *)message->body;
    if (frames_size > 0)
        memcpy(message->body, sample->frames, frames_size);
    if (sample->remainder) {
        message->remainder = *sample->remainder;
        message->remainder.stack = memcpy((char *)message->body + frames_size, sample->remainder->stack, stack_size);
        message->sample.remainder = &message->remainder;
    }
    post(outbox, message, frames_size + stack_size);
}

void outbox_post_event(struct outbox *outbox, const struct process_event *event) {
    size_t path_size = event->mapping.path ? strlen(event->mapping.path) + 1 : 0;
    struct message *message = new_message(MESSAGE_PROCESS, event->name, path_size);
    message->event = *event;
    message->event.name = event->name ? message->name : NULL;
    if (event->mapping.path)
        message->event.mapping.path = memcpy(message->body, event->mapping.path, path_size);
    post(outbox, message, path_size);
}

void outbox_post_warning(struct outbox *outbox, const char *format, ...) {
    struct message *message = new_message(MESSAGE_WARNING, NULL, MAX_WARNING_SIZE);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf((char *)message->body, MAX_WARNING_SIZE, format, arguments);
    va_end(arguments);
    post(outbox, message, MAX_WARNING_SIZE);
}

uint64_t outbox_take(struct outbox *outbox, message_vector *messages) {
    eventfd_t ignored;
    eventfd_read(outbox->descriptor, &ignored);
    pthread_mutex_lock(&outbox->lock);
    *messages = outbox->messages;
    uint64_t lost = outbox->lost;
    outbox->messages = (message_vector){0};
    outbox->size = outbox->lost = 0;
    pthread_mutex_unlock(&outbox->lock);
    return lost;
}

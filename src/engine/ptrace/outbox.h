// Carries samples and news from the engine's threads to the recorder's, in the order in which they were posted.
#pragma once

#include "base/vector.h"
#include "engine/engine.h"

#include <pthread.h>

enum message_type {
    MESSAGE_SAMPLE,
    MESSAGE_PROCESS,
    MESSAGE_WARNING,
};

// One allocation, which the pointers inside point into.
struct message {
    enum message_type type;
    struct raw_sample sample;
    struct walk_remainder remainder;
    struct process_event event;
    char name[THREAD_NAME_SIZE];
    uint64_t body[]; // frames, a copy of a stack, a path or a warning's text
};

typedef VECTOR(struct message *) message_vector;

struct outbox {
    pthread_mutex_t lock;
    int descriptor; // readable while there are messages
    message_vector messages;
    size_t size;
    uint64_t lost; // samples that found it full
};

MUST_USE struct error *outbox_init(struct outbox *outbox);
void outbox_free(struct outbox *outbox);

// These copy what they are given, and set its time.
void outbox_post_sample(struct outbox *outbox, const struct raw_sample *sample);
void outbox_post_event(struct outbox *outbox, const struct process_event *event);
void outbox_post_warning(struct outbox *outbox, const char *format, ...) PRINTF_LIKE(2, 3);

// Hands over all the messages, each to be freed, and returns how many samples were lost since the last call.
uint64_t outbox_take(struct outbox *outbox, message_vector *messages);

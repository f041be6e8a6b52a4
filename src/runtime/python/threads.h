// The interpreter's threads: their names, and where each keeps its state.
#pragma once

#include "base/map.h"
#include "runtime/python/layout.h"

// All zeros is an empty one.
struct python_threads {
    struct map states; // the address of a PyThreadState, by the thread's id in its own namespace
    int64_t listed_ns;
};

// The name of its threading.Thread.
bool python_thread_name(struct python_threads *threads, const struct python_image *image, pid_t inner_tid, char *name,
                        size_t size);
void python_threads_free(struct python_threads *threads);

// Finds `thread_slots` by looking around a thread's pointer for the address of its state. That holds for any C
// library and any kind of thread-local storage that lies there. Returns whether it found a new one.
bool python_learn_thread_slots(const struct python_image *image, struct python_layout *layout);

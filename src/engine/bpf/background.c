#include "engine/bpf/background.h"

#include <pthread.h>
#include <signal.h>

void run_in_background(void *(*work)(void *argument), void *argument) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure == 0)
        pthread_detach(thread);
    else
        work(argument);
}

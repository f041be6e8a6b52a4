// Does what a careless tracer disturbs, and counts the disturbances.
//
//   sensitive MODE... runs a thread or two for each mode until its standard input ends, and answers each line there
//   with its counts. It installs no handler but the one that counts signals, so any EINTR is a fault.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    BLOCK = 4 << 20
};

static atomic_long rounds, interrupted, short_transfers, corrupt, signals_sent, signals_taken;
static unsigned char pattern[BLOCK];

static long thread_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void spin(long nanoseconds) {
    for (long end = thread_time() + nanoseconds; thread_time() < end;)
        continue;
}

static void check(long result) {
    interrupted += result < 0 && errno == EINTR;
}

// These calls fail with EINTR after a mere stop, and the thread is always about to make one.
static void *waits(void *unused) {
    int poller = epoll_create1(0);
    int ends[2];
    sigset_t never;
    sigemptyset(&never);
    sigaddset(&never, SIGUSR2);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000}, sizeof(struct timeval));
    for (long turn = 0;; turn++, rounds++) {
        spin(30000);
        if (turn % 64 == 0)
            check(recv(ends[0], &(char){0}, 1, 0));
        else if (turn % 16 == 0)
            check(epoll_wait(poller, &(struct epoll_event){0}, 1, 1));
        else
            check(sigtimedwait(&never, NULL, &(struct timespec){0, 20000}));
    }
    return unused;
}

static long send_some(int descriptor, int way, size_t from) {
    size_t half = (BLOCK - from) / 2;
    struct iovec parts[] = {{pattern + from, half}, {pattern + from + half, BLOCK - from - half}};
    switch (way) {
    case 0:
        return write(descriptor, pattern + from, BLOCK - from);
    case 1:
        return writev(descriptor, parts, 2);
    case 2:
        return send(descriptor, pattern + from, BLOCK - from, 0);
    default:
        return sendmsg(descriptor, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
    }
}

struct channel {
    int ends[2];
    int is_socket;
};

static void *receive_blocks(void *argument) {
    const struct channel *channel = argument;
    unsigned char *block = malloc(BLOCK);
    for (;;) {
        for (size_t done = 0; done < BLOCK;) {
            long count = channel->is_socket ? recv(channel->ends[0], block + done, BLOCK - done, MSG_WAITALL)
                                            : read(channel->ends[0], block + done, BLOCK - done);
            check(count);
            short_transfers += channel->is_socket && count != BLOCK;
            done += count > 0 ? (size_t)count : 0;
        }
        corrupt += memcmp(block, pattern, BLOCK) != 0;
    }
    return NULL;
}

static void *send_blocks(struct channel *channel) {
    pthread_create(&(pthread_t){0}, NULL, receive_blocks, channel);
    for (int turn = 0;; turn++, rounds++) {
        for (size_t done = 0; done < BLOCK;) {
            long count = send_some(channel->ends[1], turn % (channel->is_socket ? 4 : 2), done);
            check(count);
            short_transfers += count != BLOCK;
            done += count > 0 ? (size_t)count : 0;
        }
        usleep(2000);
    }
    return NULL;
}

static void *pipe_writes(void *unused) {
    struct channel channel = {.is_socket = 0};
    return pipe(channel.ends) == 0 ? send_blocks(&channel) : unused;
}

static void *socket_writes(void *unused) {
    struct channel channel = {.is_socket = 1};
    return socketpair(AF_UNIX, SOCK_STREAM, 0, channel.ends) == 0 ? send_blocks(&channel) : unused;
}

static void *device_reads(void *unused) {
    int zeros = open("/dev/zero", O_RDONLY);
    unsigned char *block = malloc(BLOCK);
    for (;; rounds++) {
        short_transfers += read(zeros, block, BLOCK) != BLOCK;
        short_transfers += getrandom(block, BLOCK / 8, 0) != BLOCK / 8;
        usleep(1000);
    }
    return unused;
}

static void count_signal(int number) {
    (void)number;
    signals_taken++;
}

// A signal that a thread sends to itself is taken before the call returns.
static void *signals(void *unused) {
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL);
    for (;; rounds++) {
        for (int i = 0; i < 200; i++) {
            pthread_kill(pthread_self(), SIGRTMIN);
            signals_sent++;
        }
        usleep(500);
    }
    return unused;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void *(*run)(void *);
    } modes[] = {{"waits", waits},
                 {"pipe", pipe_writes},
                 {"socket", socket_writes},
                 {"devices", device_reads},
                 {"signals", signals}};
    for (uint32_t i = 0; i < BLOCK; i++)
        pattern[i] = (unsigned char)(i * 2654435761U >> 24);
    for (int i = 1; i < count; i++) {
        for (size_t j = 0; j < sizeof modes / sizeof modes[0]; j++) {
            if (strcmp(arguments[i], modes[j].name) == 0)
                pthread_create(&(pthread_t){0}, NULL, modes[j].run, NULL);
        }
    }
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        long sent = signals_sent;
        long lost = sent - signals_taken;
        printf("{\"rounds\": %ld, \"interrupted\": %ld, \"short\": %ld, \"corrupt\": %ld, \"lost_signals\": %ld}\n",
               rounds, interrupted, short_transfers, corrupt, lost > 0 ? lost : 0);
        fflush(stdout);
    }
    return 0;
}

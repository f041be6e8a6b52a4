// Preloaded, it adds the seconds written in the file $CLOCK_STEP to this process's time of day.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc uses reserved names
int clock_gettime(clockid_t clock, struct timespec *time) {
    char text[32] = "";
    const char *path = clock == CLOCK_REALTIME ? getenv("CLOCK_STEP") : NULL;
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0 && (read(file, text, sizeof text - 1) < 0 || close(file) != 0))
        abort();
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += strtol(text, NULL, 10);
    return result;
}

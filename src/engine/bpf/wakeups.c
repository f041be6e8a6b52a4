#include "engine/bpf/wakeups.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <sys/epoll.h>

// In the long run there is one wake-up in an interval, but this many may come at once.
#define INTERVAL_NS (5 * (uint64_t)MILLISECOND)
#define BURST 40
// After a few in a row for other processes' sake, the rest is this long. A side-band buffer holds that much.
#define FOREIGN_REST_NS (50 * (uint64_t)MILLISECOND)
#define FOREIGN_BURST 4
#define ALERT_NS ((uint64_t)SECOND) // after a target's change, more are likely

struct error *wakeups_open(struct wakeups *wakeups) {
    *wakeups = (struct wakeups){.descriptor = epoll_create1(EPOLL_CLOEXEC), .sources = epoll_create1(EPOLL_CLOEXEC)};
    struct epoll_event readable = {.events = EPOLLIN};
    if (wakeups->descriptor < 0 || wakeups->sources < 0 ||
        epoll_ctl(wakeups->descriptor, EPOLL_CTL_ADD, wakeups->sources, &readable) != 0)
        return error_errno(errno, "cannot wait for the kernel's buffers");
    return NULL;
}

struct error *wakeups_add(struct wakeups *wakeups, int source) {
    // A buffer that merely holds data is no reason to wake.
    struct epoll_event signalled = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(wakeups->sources, EPOLL_CTL_ADD, source, &signalled) != 0)
        return error_errno(errno, "cannot wait for the kernel's buffers");
    return NULL;
}

bool wakeups_acknowledge(const struct wakeups *wakeups) {
    struct epoll_event events[64];
    int count = 0;
    bool was_woken = false;
    do {
        count = epoll_wait(wakeups->sources, events, ARRAY_SIZE(events), 0);
        was_woken |= count > 0;
    } while (count == ARRAY_SIZE(events));
    return was_woken;
}

uint64_t wakeups_pace(struct wakeups *wakeups, uint64_t now, struct wakeup wakeup) {
    if (wakeup.was_asked)
        wakeups->paid_until_ns = MAX(wakeups->paid_until_ns, now) + INTERVAL_NS;
    wakeups->paid_until_ns = MIN(wakeups->paid_until_ns, now + (BURST + 1) * INTERVAL_NS);
    if (wakeup.has_target_news)
        wakeups->target_news_ns = now;
    bool is_foreign = wakeup.has_other_news && now - wakeups->target_news_ns > ALERT_NS;
    wakeups->foreign_run = is_foreign ? wakeups->foreign_run + 1 : 0;
    bool is_pestered = wakeups->foreign_run > FOREIGN_BURST;
    bool mute = is_pestered || wakeups->paid_until_ns > now + BURST * INTERVAL_NS;
    if (mute != wakeups->is_muted) {
        struct epoll_event interest = {.events = mute ? 0 : EPOLLIN};
        epoll_ctl(wakeups->descriptor, EPOLL_CTL_MOD, wakeups->sources, &interest);
        wakeups->is_muted = mute;
    }
    return mute ? now + (is_pestered ? FOREIGN_REST_NS : INTERVAL_NS) : 0;
}

void wakeups_close(struct wakeups *wakeups) {
    close_descriptor(&wakeups->descriptor);
    close_descriptor(&wakeups->sources);
}

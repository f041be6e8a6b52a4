#include "engine/ptrace/live_walk.h"

#include "base/compiler.h"
#include "engine/ptrace/task_files.h"

#include <string.h>

enum {
    STACK_READ_AHEAD = 4, // pages
    NEAR_STACK = 1 << 20,
};

void live_walk_begin(struct live_walk *walk, pid_t tid, const struct code_view *view, uint64_t sp) {
    walk->tid = tid;
    walk->view = view;
    walk->stack_page = sp / LIVE_PAGE_SIZE * LIVE_PAGE_SIZE;
    memset(walk->page_addresses, 0, sizeof walk->page_addresses);
}

static const uint8_t *find_page(struct live_walk *walk, uint64_t page) {
    size_t slot = page / LIVE_PAGE_SIZE % LIVE_PAGE_COUNT;
    if (page == 0)
        return NULL;
    if (walk->page_addresses[slot] == page)
        return walk->pages[slot];
    size_t wanted = page - walk->stack_page < NEAR_STACK ? MIN(STACK_READ_AHEAD, LIVE_PAGE_COUNT - slot) : 1;
    size_t count = task_read_some_memory(walk->tid, page, walk->pages[slot], wanted * LIVE_PAGE_SIZE) / LIVE_PAGE_SIZE;
    for (size_t i = 0; i < count; i++)
        walk->page_addresses[slot + i] = page + i * LIVE_PAGE_SIZE;
    return count > 0 ? walk->pages[slot] : NULL;
}

bool live_walk_read(struct live_walk *walk, uint64_t address, void *buffer, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % LIVE_PAGE_SIZE;
        size_t length = MIN(size - done, LIVE_PAGE_SIZE - offset);
        const uint8_t *page = find_page(walk, address + done - offset);
        if (!page)
            return false;
        memcpy((uint8_t *)buffer + done, page + offset, length);
        done += length;
    }
    return true;
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size) {
    return live_walk_read(context, address, buffer, size);
}

static void find_code(void *context, uint64_t address, struct walk_code *code) {
    code_view_find_code(((struct live_walk *)context)->view, address, code);
}

void live_walk_run(struct live_walk *walk, const struct walk_registers *registers, pid_t inner_tid) {
    struct walk_request request = {
        .source = {walk, read_memory, find_code},
        .process = walk->view ? &walk->view->walk : NULL,
        .registers = *registers,
        .tid = (uint32_t)inner_tid,
    };
    walk->end = walk_stack(&request, walk->frames, WALK_MAX_FRAMES, &walk->frame_count);
}

#include "format/perf_chains.h"

enum {
    SHORT_CHAIN_BYTES = 160,     // so few rows are as quick to look up one by one
    FEW_NEW_BYTES = 512,         // so few new ones cost less than the cache miss of looking a chain up whole
    MOST_RECENT_BYTES = 1 << 16, // a longer chain is not kept
    MOST_REMEMBERED = 1 << 18
};

// The last rows of a chain, and their stack.
struct chain_end {
    uint32_t length;
    stack_id stack;
};

struct new_row {
    size_t offset;      // in its chain
    size_t first_frame; // in `frames`; a row of a JIT can have several
};

static size_t common_end_length(const char *end, const char *other_end, size_t most) {
    enum {
        STRIDE = 256
    };
    size_t length = 0;
    while (length + STRIDE <= most && memcmp(end - length - STRIDE, other_end - length - STRIDE, STRIDE) == 0)
        length += STRIDE;
    while (length + 8 <= most && load_u64(end - length - 8) == load_u64(other_end - length - 8))
        length += 8;
    while (length < most && *(end - length - 1) == *(other_end - length - 1))
        length++;
    return length;
}

// How many of its last rows the chain shares with the recent one. A tab inside a line does not start a row.
static size_t count_shared_rows(const struct recent_chain *recent, struct str chain) {
    if (!recent->ends.count)
        return 0;
    const char *end = chain.data + chain.length;
    size_t length =
        common_end_length(end, recent->text + recent->capacity, MIN(chain.length, vector_last(&recent->ends).length));
    length -= length && length < chain.length;
    size_t count = recent->ends.count;
    while (count && recent->ends.items[count - 1].length > length)
        count--;
    return count;
}

static bool read_rows(struct perf_chains *chains, struct str text) {
    chains->frames.count = chains->new_rows.count = 0;
    for (struct str rest = text; rest.length;) {
        vector_push(&chains->new_rows, (struct new_row){text.length - rest.length, chains->frames.count});
        if (!perf_rows_add(&chains->rows, str_take_until(&rest, '\n'), &chains->frames))
            return false;
    }
    return true;
}

static size_t push_row_by_row(struct perf_chains *chains, struct str chain, stack_id *stack) {
    size_t count = 0;
    for (chains->frames.count = 0; chain.length; count++) {
        if (!perf_rows_add(&chains->rows, str_take_until(&chain, '\n'), &chains->frames))
            return 0;
    }
    *stack = profile_push_leaf_first(chains->rows.profile, *stack, chains->frames.items, chains->frames.count);
    return count;
}

static void keep_text(struct recent_chain *recent, struct str chain, size_t new_length) {
    if (chain.length > recent->capacity) {
        free(recent->text);
        recent->capacity = 2 * chain.length;
        recent->text = xmalloc(recent->capacity);
        new_length = chain.length;
    }
    memcpy(recent->text + recent->capacity - chain.length, chain.data, new_length);
}

// The rows just read take the place of all but the shared ones.
static stack_id replace_start(struct perf_chains *chains, struct recent_chain *recent, size_t shared,
                              struct str chain) {
    recent->ends.count = shared;
    keep_text(recent, chain, chain.length - (shared ? vector_last(&recent->ends).length : 0));
    stack_id stack = shared ? vector_last(&recent->ends).stack : recent->root;
    while (chains->new_rows.count) {
        struct new_row row = vector_pop(&chains->new_rows);
        while (chains->frames.count > row.first_frame)
            stack = profile_push(chains->rows.profile, stack, vector_pop(&chains->frames));
        vector_push(&recent->ends, (struct chain_end){(uint32_t)(chain.length - row.offset), stack});
    }
    return stack;
}

size_t perf_chains_push(struct perf_chains *chains, struct str chain, uint64_t thread_hash, stack_id *stack) {
    if (chain.length <= SHORT_CHAIN_BYTES || chain.length > MOST_RECENT_BYTES)
        return push_row_by_row(chains, chain, stack);
    struct recent_chain *recent = &chains->recent[thread_hash % PERF_RECENT_CHAINS];
    if (recent->root != *stack)
        recent->ends.count = 0;
    recent->root = *stack;
    size_t shared = count_shared_rows(recent, chain);
    struct str fresh = str_head(chain, chain.length - (shared ? recent->ends.items[shared - 1].length : 0));
    bool looks_up_whole = fresh.length > FEW_NEW_BYTES;
    uint64_t key = looks_up_whole ? hash_combine(chains->scanner->hash(chain.data, chain.length, 0), *stack) : 0;
    uint64_t known = looks_up_whole ? map_get(&chains->stack_of_chain, key) : 0;
    if (known) {
        *stack = (stack_id)known;
        return known >> 32;
    }
    if (!read_rows(chains, fresh))
        return 0;
    *stack = replace_start(chains, recent, shared, chain);
    // Many chains can differ only in their addresses, so what is remembered follows the number of distinct stacks.
    if (looks_up_whole)
        map_put_within(&chains->stack_of_chain, key, (uint64_t)recent->ends.count << 32 | *stack,
                       MIN(4096 + chains->rows.profile->samples.count * 3 / 2, MOST_REMEMBERED));
    return recent->ends.count;
}

void perf_chains_free(struct perf_chains *chains) {
    perf_rows_free(&chains->rows);
    map_free(&chains->stack_of_chain);
    vector_free(&chains->frames);
    vector_free(&chains->new_rows);
    for (size_t i = 0; i < PERF_RECENT_CHAINS; i++) {
        free(chains->recent[i].text);
        vector_free(&chains->recent[i].ends);
    }
}

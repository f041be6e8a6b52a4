#include "format/folded_stacks.h"

#include "base/limits.h"
#include "base/text_hash.h"
#include "format/frame_guess.h"

// A start's hash is a sum over its whole blocks, and its last bytes, so that each costs one step however long the line
// is. Starts are looked up a few at a time, to wait for their cache misses together.
enum {
    BATCH = 4
};

struct text_start {
    struct str last_word;
    uint64_t hash;
    uint64_t word_hash; // set once the start is known to be new
};

struct folded_stacks folded_stacks_for(struct profile *profile) {
    return (struct folded_stacks){profile, .knows_every_stack = profile->stacks.count == 1};
}

static void sum_blocks(struct str text, u64_vector *sums) {
    size_t count = text.length / HASH_BLOCK_BYTES;
    vector_reserve(sums, count + 1);
    uint64_t *next = sums->items;
    uint64_t sum = *next++ = 0;
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++) {
        key += HASH_KEY_STEP;
        *next++ = sum += hash_block(text.data + i * HASH_BLOCK_BYTES, key);
    }
}

static uint64_t hash_start(const u64_vector *sums, struct str start) {
    if (start.length < HASH_BLOCK_BYTES)
        return hash_text(start, 0);
    uint64_t last = hash_block(start.data + start.length - HASH_BLOCK_BYTES, hash_u64(start.length));
    return hash_u64(sums->items[start.length / HASH_BLOCK_BYTES] + last);
}

static void hash_more_starts(const struct folded_stacks *stacks, struct folded_search *search) {
    vector_reserve(&search->starts, search->starts.count + BATCH);
    struct text_start *next = search->starts.items + search->starts.count;
    struct str rest = search->rest;
    bool has_rest = search->has_rest;
    for (size_t i = 0; i < BATCH && has_rest; i++) {
        const char *separator = memrchr(rest.data, ';', rest.length);
        has_rest = separator != NULL;
        next->hash = hash_start(&search->block_sums, rest);
        next->last_word = str_between(has_rest ? separator + 1 : rest.data, rest.data + rest.length);
        map_prefetch(&stacks->stack_of_start, next->hash);
        rest.length -= next->last_word.length + has_rest;
        next++;
    }
    search->starts.count = (size_t)(next - search->starts.items);
    search->rest = rest;
    search->has_rest = has_rest;
}

void folded_search_begin(const struct folded_stacks *stacks, struct folded_search *search, struct str text) {
    if (text.length && text.data[text.length - 1] == ';')
        text.length--;
    search->rest = text;
    search->has_rest = text.length > 0;
    search->starts.count = search->unknown_count = 0;
    search->known = ROOT_STACK;
    sum_blocks(text, &search->block_sums);
    hash_more_starts(stacks, search);
}

static bool is_searching(const struct folded_search *search) {
    return search->known == ROOT_STACK && search->unknown_count < search->starts.count;
}

void folded_search_advance(const struct folded_stacks *stacks, struct folded_search *search) {
    for (; is_searching(search); search->unknown_count++) {
        struct text_start *start = &search->starts.items[search->unknown_count];
        search->known = (stack_id)map_get(&stacks->stack_of_start, start->hash);
        if (search->known != ROOT_STACK) {
            __builtin_prefetch(&stacks->profile->stacks.items[search->known + 1]);
            return;
        }
        start->word_hash = hash_text(start->last_word, 0);
        map_prefetch(&stacks->frame_of_word, start->word_hash);
    }
    if (search->known == ROOT_STACK)
        hash_more_starts(stacks, search);
}

static frame_id frame_of_last_word(struct folded_stacks *stacks, const struct text_start *start) {
    frame_id frame = (frame_id)map_get(&stacks->frame_of_word, start->word_hash);
    if (frame)
        return frame;
    size_t frame_count = stacks->profile->frames.count;
    frame = profile_add_frame(stacks->profile, frame_guess_from_folded(stacks->profile, start->last_word));
    stacks->knows_every_stack &= frame == frame_count;
    map_put(&stacks->frame_of_word, start->word_hash, frame);
    return frame;
}

// For a start that does not directly follow its parent. A line that was finished after the search may have added it.
static stack_id branch(struct folded_stacks *stacks, stack_id parent, frame_id frame, uint64_t hash) {
    uint64_t *stack = map_insert(&stacks->stack_of_start, hash, NULL);
    if (*stack == ROOT_STACK)
        *stack = (stacks->knows_every_stack ? profile_push_new : profile_push)(stacks->profile, parent, frame);
    return (stack_id)*stack;
}

static stack_id add_unknown_starts(struct folded_stacks *stacks, const struct folded_search *search) {
    struct profile *profile = stacks->profile;
    stack_id stack = search->known;
    const struct text_start *followed = NULL; // the start of `stack`, if that was found just after its parent
    for (size_t i = search->unknown_count; i--;) {
        const struct text_start *start = &search->starts.items[i];
        frame_id frame = frame_of_last_word(stacks, start);
        if (profile_is_followed_by(profile, stack, frame)) {
            stack++;
            followed = start;
            continue;
        }
        if (followed)
            map_put(&stacks->stack_of_start, TAKE(followed)->hash, stack);
        bool is_newest = stack + 1 == profile->stacks.count;
        stack = is_newest ? profile_push_new(profile, stack, frame) : branch(stacks, stack, frame, start->hash);
    }
    if (followed)
        map_put(&stacks->stack_of_start, followed->hash, stack);
    return stack;
}

struct error *folded_search_finish(struct folded_stacks *stacks, struct folded_search *search, stack_id *stack) {
    while (is_searching(search) && search->unknown_count <= LIMIT_STACK_DEPTH)
        folded_search_advance(stacks, search);
    if (search->unknown_count > LIMIT_STACK_DEPTH)
        return error_limit("a stack's depth is past the limit of %d frames", LIMIT_STACK_DEPTH);
    *stack = add_unknown_starts(stacks, search);
    return NULL;
}

void folded_search_free(struct folded_search *search) {
    vector_free(&search->block_sums);
    vector_free(&search->starts);
}

void folded_stacks_free(struct folded_stacks *stacks) {
    map_free(&stacks->frame_of_word);
    map_free(&stacks->stack_of_start);
}

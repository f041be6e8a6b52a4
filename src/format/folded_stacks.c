#include "format/folded_stacks.h"

#include "base/hash.h"
#include "base/limits.h"
#include "format/frame_guess.h"

// A start's hash is that of its whole blocks and the rest, so that each costs a block at most however long the line is.
// Starts are looked up a few at a time, to wait for their cache misses together.
enum {
    BLOCK_BYTES = 128,
    BATCH = 5
};

struct text_start {
    struct str last_word;
    uint64_t hash;
    uint64_t word_hash;
};

static void hash_blocks(const struct scanner *scanner, struct str text, u64_vector *hashes) {
    hashes->count = 0;
    vector_push(hashes, 0);
    for (; text.length >= BLOCK_BYTES; text = str_skip(text, BLOCK_BYTES))
        vector_push(hashes, hash_u64(vector_last(hashes) + scanner->hash(text.data, BLOCK_BYTES, 0)));
}

static void hash_more_starts(const struct folded_stacks *stacks, struct folded_search *search) {
    for (size_t i = 0; i < BATCH && search->has_rest; i++) {
        struct str start = search->rest;
        size_t blocks = start.length / BLOCK_BYTES;
        struct str tail = str_skip(start, blocks * BLOCK_BYTES);
        uint64_t hash = search->block_hashes.items[blocks] ^ stacks->scanner->hash(tail.data, tail.length, 0);
        id_index_prefetch(&stacks->starts, hash);
        struct str word = str_skip(start, str_find_last_char(start, ';') + 1);
        uint64_t word_hash = hash_bytes(word.data, word.length);
        map_prefetch(&stacks->frame_of_word, word_hash);
        vector_reserve(&search->starts, search->starts.count + 1);
        search->starts.items[search->starts.count++] = (struct text_start){word, hash, word_hash};
        search->has_rest = word.length < start.length;
        search->rest.length -= word.length + search->has_rest;
    }
}

void folded_search_begin(const struct folded_stacks *stacks, struct folded_search *search, struct str text) {
    if (text.length && text.data[text.length - 1] == ';')
        text.length--;
    search->rest = text;
    search->has_rest = text.length > 0;
    search->starts.count = 0;
    hash_blocks(stacks->scanner, text, &search->block_hashes);
    hash_more_starts(stacks, search);
}

static stack_id find_start(struct folded_stacks *stacks, uint64_t hash) {
    struct id_probe probe = id_index_probe(&stacks->starts, hash);
    for (stack_id id; id_probe_next(&probe, &id);) {
        if (stacks->high_hash_halves.items[id] == hash >> 32)
            return id;
    }
    return ROOT_STACK;
}

// Leaves only the starts that are longer than the known one.
static stack_id find_longest_known_start(struct folded_stacks *stacks, struct folded_search *search) {
    for (size_t i = 0; i < search->starts.count && i <= LIMIT_STACK_DEPTH; i++) {
        stack_id known = find_start(stacks, search->starts.items[i].hash);
        if (known != ROOT_STACK) {
            search->starts.count = i;
            return known;
        }
        if (i + 1 == search->starts.count)
            hash_more_starts(stacks, search);
    }
    return ROOT_STACK;
}

static stack_id add_start(struct folded_stacks *stacks, stack_id parent, const struct text_start *start) {
    bool is_new = false;
    uint64_t *frame = map_insert(&stacks->frame_of_word, start->word_hash, &is_new);
    if (is_new)
        *frame = profile_add_frame(stacks->profile, frame_guess_from_folded(stacks->profile, start->last_word));
    stack_id stack = profile_push(stacks->profile, parent, (frame_id)*frame);
    // Two texts give one stack when they differ only in bytes that are not UTF-8; the first keeps its place.
    bool is_first_text = stack >= stacks->high_hash_halves.count || !stacks->high_hash_halves.items[stack];
    if (!is_first_text)
        return stack;
    if (stack > stacks->high_hash_halves.count)
        vector_resize(&stacks->high_hash_halves, stack);
    if (stack == stacks->high_hash_halves.count)
        vector_push(&stacks->high_hash_halves, 0);
    stacks->high_hash_halves.items[stack] = (uint32_t)(start->hash >> 32);
    struct id_probe probe = id_index_probe(&stacks->starts, start->hash);
    for (stack_id other; id_probe_next(&probe, &other);)
        continue;
    id_index_add(&stacks->starts, &probe, stack);
    return stack;
}

struct error *folded_search_finish(struct folded_stacks *stacks, struct folded_search *search, stack_id *stack) {
    // Growing fourfold halves what is rehashed.
    if (stacks->starts.count * 3 > stacks->starts.capacity * 2 && stacks->starts.capacity < 1 << 21)
        id_index_reserve(&stacks->starts, stacks->starts.capacity * 2);
    *stack = find_longest_known_start(stacks, search);
    if (search->starts.count > LIMIT_STACK_DEPTH)
        return error_limit("a stack's depth is past the limit of %d frames", LIMIT_STACK_DEPTH);
    while (search->starts.count)
        *stack = add_start(stacks, *stack, &vector_pop(&search->starts));
    return NULL;
}

void folded_search_free(struct folded_search *search) {
    vector_free(&search->block_hashes);
    vector_free(&search->starts);
}

void folded_stacks_free(struct folded_stacks *stacks) {
    map_free(&stacks->frame_of_word);
    id_index_free(&stacks->starts);
    vector_free(&stacks->high_hash_halves);
}

#include "format/folded_stacks.h"

#include "base/hash.h"
#include "base/limits.h"
#include "format/frame_guess.h"

// A start's hash is that of its whole blocks and the rest, so that each costs a block at most however long the line is.
// Starts are looked up a few at a time, to wait for their cache misses together.
enum {
    BLOCK_BYTES = 512,
    BATCH = 3
};

struct text_start {
    struct str last_word;
    uint64_t hash;
    uint64_t word_hash;
};

static void hash_blocks(struct folded_stacks *stacks, struct str text) {
    stacks->block_hashes.count = 0;
    vector_push(&stacks->block_hashes, 0);
    for (; text.length >= BLOCK_BYTES; text = str_skip(text, BLOCK_BYTES))
        vector_push(&stacks->block_hashes,
                    hash_combine(vector_last(&stacks->block_hashes), stacks->scanner->hash(text.data, BLOCK_BYTES, 0)));
}

static struct text_start describe_start(const struct folded_stacks *stacks, struct str start) {
    size_t blocks = start.length / BLOCK_BYTES;
    struct str rest = str_skip(start, blocks * BLOCK_BYTES);
    uint64_t hash = hash_combine(stacks->block_hashes.items[blocks], stacks->scanner->hash(rest.data, rest.length, 0));
    struct str word = str_skip(start, str_find_last_char(start, ';') + 1);
    struct text_start described = {word, hash, stacks->scanner->hash(word.data, word.length, 0)};
    id_index_prefetch(&stacks->starts, hash);
    map_prefetch(&stacks->frame_of_word, described.word_hash);
    return described;
}

static stack_id find_start(struct folded_stacks *stacks, uint64_t hash) {
    struct id_probe probe = id_index_probe(&stacks->starts, hash);
    for (stack_id id; id_probe_next(&probe, &id);) {
        if (stacks->high_hash_halves.items[id] == hash >> 32)
            return id;
    }
    return ROOT_STACK;
}

// Leaves the starts that are longer than the known one in `unknown`, the longest first.
static stack_id find_longest_known_start(struct folded_stacks *stacks, struct str text) {
    stacks->unknown.count = 0;
    for (bool has_more = true; has_more && stacks->unknown.count <= LIMIT_STACK_DEPTH;) {
        size_t first = stacks->unknown.count;
        while (has_more && stacks->unknown.count < first + BATCH) {
            vector_push(&stacks->unknown, describe_start(stacks, text));
            size_t word_length = vector_last(&stacks->unknown).last_word.length;
            has_more = word_length < text.length;
            text.length -= word_length + has_more;
        }
        for (size_t i = first; i < stacks->unknown.count; i++) {
            stack_id known = find_start(stacks, stacks->unknown.items[i].hash);
            if (known != ROOT_STACK) {
                stacks->unknown.count = i;
                return known;
            }
        }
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

struct error *folded_stacks_parse(struct folded_stacks *stacks, struct str text, stack_id *stack) {
    *stack = ROOT_STACK;
    if (text.length && text.data[text.length - 1] == ';')
        text.length--;
    if (!text.length)
        return NULL;
    hash_blocks(stacks, text);
    *stack = find_longest_known_start(stacks, text);
    if (stacks->unknown.count > LIMIT_STACK_DEPTH)
        return error_limit("a stack's depth is past the limit of %d frames", LIMIT_STACK_DEPTH);
    while (stacks->unknown.count)
        *stack = add_start(stacks, *stack, &vector_pop(&stacks->unknown));
    return NULL;
}

void folded_stacks_free(struct folded_stacks *stacks) {
    map_free(&stacks->frame_of_word);
    id_index_free(&stacks->starts);
    vector_free(&stacks->high_hash_halves);
    vector_free(&stacks->block_hashes);
    vector_free(&stacks->unknown);
}

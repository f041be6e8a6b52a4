#include "store/query.h"

#include <ctype.h>

#include "base/hash.h"

enum {
    MOST_SUMS = 4 << 20,
    MOST_STACK_NODES = 32 << 20
};

void store_query_free(struct store_query *query) {
    vector_free(&query->matchers);
    vector_free(&query->listed_labels);
}

static void add_literally(struct buffer *pattern, const char *text) {
    for (; *text; text++) {
        if (isascii(*text) && !isalnum(*text))
            buffer_printf(pattern, "\\x%02x", (unsigned)*text);
        else
            buffer_add_char(pattern, *text);
    }
}

void store_query_add_label(struct store_query *query, struct arena *arena, struct str key, const char *value) {
    VECTOR_FOR_EACH(matcher, &query->matchers) {
        if (!str_is(key, matcher->key))
            continue;
        AUTO_BUFFER struct buffer pattern = {0};
        if (matcher->is_regex)
            buffer_add(&pattern, matcher->value);
        else
            add_literally(&pattern, matcher->value);
        buffer_add_char(&pattern, '|');
        add_literally(&pattern, value);
        matcher->value = arena_copy(arena, buffer_str(&pattern)).data;
        matcher->is_regex = true;
        return;
    }
    vector_push(&query->matchers, (struct label_matcher){arena_copy(arena, key).data, value});
}

struct error *answer_add(struct answer *answer, struct answer_key key, struct sums sums) {
    struct id_probe probe = id_index_probe(&answer->index, hash_bytes(&key, sizeof(key)));
    for (uint32_t id; id_probe_next(&probe, &id);) {
        if (memcmp(&answer->sums.items[id].key, &key, sizeof(key)) == 0) {
            sums_add(&answer->sums.items[id].sums, sums);
            return NULL;
        }
    }
    if (answer->sums.count == MOST_SUMS || answer->profile->stacks.count > MOST_STACK_NODES)
        return error_limit("the answer has too many distinct stacks; choose a shorter time, or a service");
    id_index_add(&answer->index, &probe, (uint32_t)answer->sums.count);
    vector_push(&answer->sums, (struct answer_sum){key, sums});
    return NULL;
}

void answer_finish(struct answer *answer) {
    const struct store_query *query = answer->query;
    struct profile *profile = answer->profile;
    VECTOR_FOR_EACH(sum, &answer->sums) {
        struct sample sample = {
            .time = query->step ? query->since + sum->key.slot * query->step : NO_TIME,
            .stack = sum->key.stack,
            .labels = sum->key.labels,
            .weight = sum->sums.weight,
            .count = sum->sums.count,
            .bytes = sum->sums.bytes,
            .kind = sum->key.kind,
        };
        profile_add_sample(profile, sample);
    }
    profile->has_wall_clock = true;
    // Which kind a store meets first is chance, so the default is cpu, or else the first by name.
    for (kind_id kind = 0; kind < profile->kinds.count; kind++) {
        const char *name = profile_text(profile, profile->kinds.items[kind].name);
        const char *chosen = profile_text(profile, profile->kinds.items[profile->default_kind].name);
        if (strcmp(chosen, "cpu") != 0 && (strcmp(name, "cpu") == 0 || strcmp(name, chosen) < 0))
            profile->default_kind = kind;
    }
}

void answer_free(struct answer *answer) {
    id_index_free(&answer->index);
    vector_free(&answer->sums);
}

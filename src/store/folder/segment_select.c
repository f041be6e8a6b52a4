// Runs a query over one segment. Rows are first added up under the segment's own ids, so that each stack is carried
// into the answer once and not once for each upload.
#include "codec/regex.h"
#include "store/folder/segment.h"
#include "store/folder/segment_dictionary.h"

// What is known of one of the segment's label sets.
struct verdict {
    bool is_known, matches;
    labels_id kept; // in the answer
};

struct row {
    int64_t time, duration;
    string_id kind, unit;
    labels_id labels;
    struct sums sums;
    uint64_t period;
    struct cursor entries;
};

// Most stacks occur in one group of rows alone. Their sums are kept in an array by stack, which is several times
// quicker than the hash table that takes the rest.
struct cell {
    uint32_t group; // counted from 1; 0 while the cell is free
    struct sums sums;
};

struct scan {
    struct answer *answer;
    struct segment_dictionary names;
    VECTOR(struct regex *) regexes; // by matcher
    VECTOR(struct verdict) verdicts;
    struct map kinds;       // the segment's name and unit -> kind_id
    struct interner groups; // of answer_keys without a stack
    VECTOR(struct cell) cells;
    struct answer partial; // its keys hold the segment's stack ids, and the segment's label sets for KEEP_EACH_LABEL
};

static void scan_free(struct scan *scan) {
    segment_dictionary_free(&scan->names);
    VECTOR_FOR_EACH(regex, &scan->regexes)
        regex_free(*regex);
    vector_free(&scan->regexes);
    vector_free(&scan->verdicts);
    map_free(&scan->kinds);
    interner_free(&scan->groups);
    vector_free(&scan->cells);
    answer_free(&scan->partial);
}

static struct error *compile_matchers(struct scan *scan) {
    VECTOR_FOR_EACH(matcher, &scan->answer->query->matchers) {
        vector_push(&scan->regexes, NULL);
        if (matcher->is_regex)
            TRY(regex_compile(str_from(matcher->value), true, &vector_last(&scan->regexes)));
    }
    return NULL;
}

static bool labels_match(const struct scan *scan, const struct label *labels, size_t count) {
    const struct str *strings = scan->names.strings.items;
    for (size_t m = 0; m < scan->regexes.count; m++) {
        const struct label_matcher *matcher = &scan->answer->query->matchers.items[m];
        struct str value = STR("");
        for (size_t i = 0; i < count; i++)
            if (str_is(strings[labels[i].key], matcher->key))
                value = strings[labels[i].value];
        bool equal = matcher->is_regex ? regex_matches(scan->regexes.items[m], value) : str_is(value, matcher->value);
        if (equal == matcher->is_negated)
            return false;
    }
    return true;
}

static bool is_kept(const struct store_query *query, struct str key) {
    VECTOR_FOR_EACH(listed, &query->listed_labels)
        if (str_is(key, *listed))
            return true;
    return query->labels != KEEP_LISTED_LABELS;
}

static labels_id carry_kept_labels(struct scan *scan, const struct label *labels, size_t count) {
    AUTO_VECTOR VECTOR(struct label) kept = {0};
    for (size_t i = 0; i < count; i++) {
        if (!is_kept(scan->answer->query, scan->names.strings.items[labels[i].key]))
            continue;
        struct label label = {.key = segment_dictionary_carry_string(&scan->names, labels[i].key)};
        label.value = segment_dictionary_carry_string(&scan->names, labels[i].value);
        vector_push(&kept, label);
    }
    return profile_add_labels(scan->answer->profile, kept.items, kept.count);
}

static const struct verdict *judge(struct scan *scan, labels_id set) {
    if (set >= scan->verdicts.count)
        vector_resize(&scan->verdicts, scan->names.label_set_ends.count);
    struct verdict *verdict = &scan->verdicts.items[set];
    if (!verdict->is_known) {
        size_t count = 0;
        const struct label *labels = segment_dictionary_labels(&scan->names, set, &count);
        verdict->is_known = true;
        verdict->matches = labels_match(scan, labels, count);
        if (verdict->matches)
            verdict->kept =
                scan->answer->query->labels == KEEP_EACH_LABEL ? set : carry_kept_labels(scan, labels, count);
    }
    return verdict;
}

static kind_id carry_kind(struct scan *scan, const struct row *row) {
    bool added = false;
    uint64_t *kind = map_insert(&scan->kinds, (uint64_t)row->kind << 32 | row->unit, &added);
    const struct str *strings = scan->names.strings.items;
    if (added)
        *kind = profile_add_kind(scan->answer->profile, strings[row->kind], strings[row->unit]);
    return (kind_id)*kind;
}

static struct row read_row(const struct segment_dictionary *names, struct cursor *body) {
    struct row row = {0};
    row.time = (int64_t)(cursor_varint(body) & INT64_MAX / 2);
    row.duration = (int64_t)(cursor_varint(body) & INT64_MAX / 2);
    row.kind = cursor_id_below(body, names->strings.count);
    row.unit = cursor_id_below(body, names->strings.count);
    row.labels = cursor_id_below(body, names->label_set_ends.count);
    row.sums.count = cursor_varint(body);
    row.sums.weight = cursor_varint(body);
    row.sums.bytes = cursor_varint(body);
    row.period = cursor_varint(body);
    row.entries = cursor_slice(body, cursor_varint(body));
    return row;
}

static struct error *add_entries(struct scan *scan, struct row *row, struct answer_key key) {
    struct cursor *entries = &row->entries;
    uint32_t group = interner_add(&scan->groups, BYTES_OF(key), NULL) + 1;
    vector_resize(&scan->cells, scan->names.stacks.count);
    while (cursor_left(entries)) {
        key.stack += cursor_id_below(entries, scan->names.stacks.count - key.stack);
        uint64_t count_and_flag = cursor_varint(entries);
        struct sums sums = {count_and_flag >> 1, (count_and_flag >> 1) * row->period, 0};
        if (count_and_flag & 1) {
            sums.weight += cursor_varint(entries);
            sums.bytes = cursor_varint(entries);
        }
        struct cell *cell = &scan->cells.items[key.stack];
        if (cell->group && cell->group != group) {
            TRY(answer_add(&scan->partial, key, sums));
            continue;
        }
        cell->group = group;
        sums_add(&cell->sums, sums);
    }
    return entries->failed ? error_new("a row is malformed") : NULL;
}

static struct error *add_row(struct scan *scan, struct row *row) {
    const struct store_query *query = scan->answer->query;
    if (row->time < scan->answer->since || row->time >= query->until)
        return NULL;
    if (query->kind && !str_is(scan->names.strings.items[row->kind], query->kind))
        return NULL;
    const struct verdict *verdict = judge(scan, row->labels);
    if (!verdict->matches)
        return NULL;
    profile_cover_time(scan->answer->profile, row->time);
    profile_cover_time(scan->answer->profile, row->time + row->duration);
    uint32_t slot = query->step ? (uint32_t)((row->time - query->since) / query->step) : 0;
    struct answer_key key = {slot, carry_kind(scan, row), verdict->kept, ROOT_STACK};
    return query->with_stacks ? add_entries(scan, row, key) : answer_add(&scan->partial, key, row->sums);
}

static struct error *carry_sum(struct scan *scan, struct answer_sum sum) {
    if (scan->answer->query->labels != KEEP_EACH_LABEL) {
        sum.key.stack = segment_dictionary_carry_stack(&scan->names, sum.key.stack);
        return answer_add(scan->answer, sum.key, sum.sums);
    }
    size_t count = 0;
    const struct label *labels = segment_dictionary_labels(&scan->names, sum.key.labels, &count);
    for (size_t i = 0; i < count; i++) {
        sum.key.labels = carry_kept_labels(scan, &labels[i], 1);
        TRY(answer_add(scan->answer, sum.key, sum.sums));
    }
    return NULL;
}

static struct error *carry_sums(struct scan *scan) {
    for (stack_id stack = 0; stack < scan->cells.count; stack++) {
        const struct cell *cell = &scan->cells.items[stack];
        if (!cell->group)
            continue;
        struct answer_sum sum = {.sums = cell->sums};
        memcpy(&sum.key, interner_get(&scan->groups, cell->group - 1).data, sizeof(sum.key));
        sum.key.stack = stack;
        TRY(carry_sum(scan, sum));
    }
    VECTOR_FOR_EACH(sum, &scan->partial.sums)
        TRY(carry_sum(scan, *sum));
    return NULL;
}

struct error *segment_select(struct segment_reader *reader, struct answer *answer) {
    CLEANUP(scan_free) struct scan scan = {answer, {answer->profile}, .partial = {answer->query, answer->profile}};
    TRY(compile_matchers(&scan));
    uint64_t upload_id = 0;
    for (struct cursor body; segment_next(reader, &upload_id, &body);) {
        segment_dictionary_extend(&scan.names, &body);
        while (cursor_left(&body)) {
            struct row row = read_row(&scan.names, &body);
            if (!body.failed)
                TRY(add_row(&scan, &row));
        }
        if (body.failed)
            return error_new("a record is malformed");
    }
    return carry_sums(&scan);
}

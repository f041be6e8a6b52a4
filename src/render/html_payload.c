#include "render/html_payload.h"

#include <math.h>

#include "analyze/code.h"
#include "codec/compress.h"

enum {
    // Most of a payload is close to random, so higher levels take much longer and gain little.
    GZIP_LEVEL = 4,
    // Times are kept to this fraction of the recording, or to a microsecond.
    MOST_TICKS = 100000000,
    FRACTION_SCALE = 1000000,
};

static int compare_times(const void *left, const void *right, void *context) {
    const struct sample *samples = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return samples[a].time != samples[b].time ? COMPARE(samples[a].time, samples[b].time) : COMPARE(a, b);
}

static void gather_samples(struct page_series *series) {
    const struct profile *profile = series->side->profile;
    bool is_sorted = true;
    bool has_fractions = false;
    amount largest = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        amount weight = measure_sample(series->measure, sample);
        if (weight == 0)
            continue;
        series->is_timed &= sample->time != NO_TIME;
        is_sorted &=
            !series->samples.count || profile->samples.items[vector_last(&series->samples)].time <= sample->time;
        has_fractions |= weight < FRACTION_SCALE && weight != (uint32_t)weight;
        largest = MAX(largest, weight);
        vector_push(&series->samples, i);
    }
    // Nobody misses a fraction of a nanosecond or of a byte.
    const char *unit = measure_unit(profile, series->measure);
    bool needs_fractions = has_fractions && strcmp(unit, UNIT_NANOSECONDS) != 0 && strcmp(unit, UNIT_BYTES) != 0;
    series->scale = needs_fractions ? FRACTION_SCALE : 1;
    while (largest * series->scale > (amount)INT64_MAX)
        series->scale /= 2;
    if (series->is_timed && !is_sorted)
        qsort_r(series->samples.items, series->samples.count, sizeof(uint32_t), compare_times, profile->samples.items);
}

// Takes over `name`. An empty series is left out, unless it is a side of a comparison.
static void add_series(struct page *page, struct page_side *side, struct measure measure, char *name) {
    struct page_series series = {name, side, measure, .is_timed = page->side_count == 1};
    gather_samples(&series);
    if (series.samples.count || page->side_count > 1)
        vector_push(&page->series, series);
    else
        free(name);
}

// The chosen measure comes first.
static void choose_series(struct page *page) {
    const struct html_options *options = page->options;
    const struct profile *profile = page->sides[0].profile;
    const char *chosen = measure_name(profile, options->measure);
    if (page->side_count > 1) {
        chosen = *chosen ? chosen : measure_name(options->before.profile, options->before.measure);
        add_series(page, &page->sides[1], options->before.measure, xstrdup(chosen));
    }
    add_series(page, &page->sides[0], options->measure, xstrdup(chosen));
    for (kind_id kind = 0; page->side_count == 1 && kind < profile->kinds.count; kind++) {
        struct measure weight = {kind};
        const char *name = measure_name(profile, weight);
        if (kind != options->measure.kind)
            add_series(page, &page->sides[0], weight,
                       strcmp(name, chosen) ? xstrdup(name) : xasprintf("%s %s", name, measure_unit(profile, weight)));
        if (options->measure.value != VALUE_BYTES && strcmp(name, "io") == 0)
            add_series(page, &page->sides[0], (struct measure){kind, VALUE_BYTES}, xstrdup("io bytes"));
    }
}

static void find_time_range(struct page *page) {
    const struct profile *profile = page->sides[0].profile;
    bool has_range = page->side_count == 1 && profile->start != NO_TIME;
    page->start = has_range ? profile->start : 0;
    amount end = has_range ? (amount)profile->end : 0;
    VECTOR_FOR_EACH(series, &page->series) {
        if (!series->is_timed)
            continue;
        page->start = MIN(page->start, profile->samples.items[series->samples.items[0]].time);
        end = MAX(end, profile->samples.items[vector_last(&series->samples)].time);
    }
    page->duration = (int64_t)MIN(end - page->start, INT64_MAX / 2);
    for (page->tick = MICROSECOND; page->duration / page->tick > MOST_TICKS;)
        page->tick *= 10;
}

static void add_function(struct page *page, struct page_side *side, frame_id id, struct buffer *key) {
    const struct frame *frame = &side->profile->frames.items[id];
    size_t name_length = function_key(side->profile, frame, page->options->keep_lines, key);
    bool added = false;
    side->key_of_frame[id] = interner_add(&page->keys, buffer_str(key), &added);
    if (added)
        vector_push(&page->functions, (struct page_function){interner_get(&page->keys, side->key_of_frame[id]),
                                                             name_length, side->profile, frame});
}

// Numbers the stacks that the side's samples need, from `next` on, and returns the number after the last.
static uint32_t number_nodes(struct page *page, struct page_side *side, uint32_t next) {
    const struct profile *profile = side->profile;
    uint32_t *nodes = side->node_of_stack = xcalloc(profile->stacks.count, sizeof(uint32_t));
    side->key_of_frame = xcalloc(profile->frames.count, sizeof(uint32_t));
    VECTOR_FOR_EACH(series, &page->series) {
        for (size_t i = 0; series->side == side && i < series->samples.count; i++)
            nodes[profile->samples.items[series->samples.items[i]].stack] = 1;
    }
    for (size_t id = profile->stacks.count - 1; id > 0; id--)
        nodes[profile->stacks.items[id].parent] |= nodes[id];
    nodes[ROOT_STACK] = 0;
    AUTO_BUFFER struct buffer key = {0};
    for (size_t id = 1; id < profile->stacks.count; id++) {
        if (!nodes[id])
            continue;
        nodes[id] = next++;
        if (!side->key_of_frame[profile->stacks.items[id].frame])
            add_function(page, side, profile->stacks.items[id].frame, &key);
    }
    return next;
}

static int compare_functions(const void *left, const void *right) {
    return str_compare(((const struct page_function *)left)->key, ((const struct page_function *)right)->key);
}

static void sort_functions(struct page *page) {
    vector_sort(&page->functions, compare_functions);
    page->function_of_key = xcalloc(page->keys.entries.count, sizeof(uint32_t));
    for (uint32_t i = 0; i < page->functions.count; i++)
        page->function_of_key[interner_add(&page->keys, page->functions.items[i].key, NULL)] = i + 1;
}

uint32_t page_function_of(const struct page *page, const struct profile *profile, const struct frame *frame) {
    AUTO_BUFFER struct buffer key = {0};
    function_key(profile, frame, page->options->keep_lines, &key);
    uint32_t id = 0;
    return interner_find(&page->keys, buffer_str(&key), &id) ? page->function_of_key[id] : 0;
}

static void write_text(struct buffer *out, struct str text) {
    buffer_add_varint(out, text.length);
    buffer_add_str(out, text);
}

// A NUL inside a name would split it in two.
static void add_to_list(struct buffer *list, struct str text) {
    buffer_add_char(list, '\0');
    for (size_t at; (at = str_find_char(text, '\0')) != STR_NOT_FOUND; text = str_skip(text, at + 1))
        buffer_printf(list, "%.*s\uFFFD", (int)at, text.data);
    buffer_add_str(list, text);
}

static void write_functions(const struct page *page, struct buffer *out) {
    enum {
        NAMES,
        FILES,
        MODULES,
        KINDS,
        ORIGINS,
        WAITS,
        COLUMN_COUNT
    };
    struct buffer columns[COLUMN_COUNT] = {0};
    buffer_add(&columns[NAMES], "all");
    buffer_add_varint(&columns[KINDS], FRAME_OTHER);
    buffer_add_varint(&columns[ORIGINS], ORIGIN_MARKER);
    buffer_add_varint(&columns[WAITS], false);
    VECTOR_FOR_EACH(function, &page->functions) {
        add_to_list(&columns[NAMES], str_head(function->key, function->name_length));
        add_to_list(&columns[FILES], profile_string(function->profile, function->frame->file));
        add_to_list(&columns[MODULES], profile_string(function->profile, function->frame->module));
        struct code code = code_classify(function->profile, function->frame);
        unsigned kind = code.traits & CODE_COMPILER ? PAGE_KIND_COMPILER : code.kind;
        buffer_add_varint(&columns[KINDS], code.traits & CODE_GC ? PAGE_KIND_GC : kind);
        buffer_add_varint(&columns[ORIGINS], code.origin);
        buffer_add_varint(&columns[WAITS], (code.traits & CODE_WAITS) != 0);
    }
    buffer_add_varint(out, page->functions.count + 1);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        (i < KINDS ? write_text : buffer_add_str)(out, buffer_str(&columns[i]));
        buffer_free(&columns[i]);
    }
}

static void write_nodes(const struct page *page, uint32_t count, struct buffer *out) {
    enum {
        PARENTS,
        FUNCTIONS,
        LINES,
        INLINED,
        COLUMN_COUNT
    };
    struct buffer columns[COLUMN_COUNT] = {0};
    for (const struct page_side *side = page->sides; side < page->sides + page->side_count; side++) {
        for (size_t id = 1; id < side->profile->stacks.count; id++) {
            if (!side->node_of_stack[id])
                continue;
            struct stack_node stack = side->profile->stacks.items[id];
            const struct frame *frame = &side->profile->frames.items[stack.frame];
            buffer_add_varint(&columns[PARENTS], side->node_of_stack[id] - side->node_of_stack[stack.parent]);
            buffer_add_varint(&columns[FUNCTIONS], page->function_of_key[side->key_of_frame[stack.frame]]);
            buffer_add_varint(&columns[LINES], frame->line);
            buffer_add_varint(&columns[INLINED], (frame->flags & FRAME_INLINED) != 0);
        }
    }
    buffer_add_varint(out, count);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        buffer_add_varint(out, 0);
        buffer_add_str(out, buffer_str(&columns[i]));
        buffer_free(&columns[i]);
    }
}

static void write_series(const struct page *page, const struct page_series *series, struct buffer *out) {
    enum {
        TIMES,
        NODES,
        LABEL_SETS,
        COUNTS,
        WEIGHTS,
        COLUMN_COUNT
    };
    struct buffer columns[COLUMN_COUNT] = {0};
    const struct page_side *side = series->side;
    struct measure count = measure_of(side->profile, series->measure.kind, VALUE_SAMPLES);
    uint64_t last_tick = 0;
    VECTOR_FOR_EACH(index, &series->samples) {
        const struct sample *sample = &side->profile->samples.items[*index];
        if (series->is_timed) {
            uint64_t tick = ((uint64_t)sample->time - (uint64_t)page->start) / (uint64_t)page->tick;
            buffer_add_varint(&columns[TIMES], tick - last_tick);
            last_tick = tick;
        }
        buffer_add_varint(&columns[NODES], side->node_of_stack[sample->stack]);
        buffer_add_varint(&columns[LABEL_SETS], side->first_label_set + sample->labels);
        amount samples = MIN(measure_sample(count, sample) * series->scale, (amount)INT64_MAX);
        buffer_add_varint(&columns[COUNTS], (uint64_t)llrintl(samples));
        buffer_add_varint(&columns[WEIGHTS],
                          (uint64_t)llrintl(measure_sample(series->measure, sample) * series->scale));
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        buffer_add_str(out, buffer_str(&columns[i]));
        buffer_free(&columns[i]);
    }
}

static void page_free(struct page *page) {
    for (size_t i = 0; i < page->side_count; i++) {
        free(page->sides[i].node_of_stack);
        free(page->sides[i].key_of_frame);
    }
    VECTOR_FOR_EACH(series, &page->series) {
        free(series->name);
        vector_free(&series->samples);
    }
    vector_free(&page->series);
    vector_free(&page->functions);
    interner_free(&page->keys);
    free(page->function_of_key);
}

struct error *html_write_payload(const struct profile *profile, const struct html_options *options,
                                 struct buffer *out) {
    CLEANUP(page_free) struct page page = {options, {{profile}, {options->before.profile}}};
    page.side_count = options->before.profile ? MOST_SIDES : 1;
    page.sides[1].first_label_set = (uint32_t)profile->label_sets.entries.count;
    // Key 0 is the root's, so that 0 can mean "not met yet".
    interner_add(&page.keys, STR(""), NULL);
    choose_series(&page);
    find_time_range(&page);
    uint32_t node_count = 1;
    for (size_t i = 0; i < page.side_count; i++)
        node_count = number_nodes(&page, &page.sides[i], node_count);
    sort_functions(&page);

    AUTO_BUFFER struct buffer header = {0};
    TRY(page_write_header(&page, &header));
    AUTO_BUFFER struct buffer body = {0};
    write_text(&body, buffer_str(&header));
    write_functions(&page, &body);
    write_nodes(&page, node_count, &body);
    VECTOR_FOR_EACH(series, &page.series)
        write_series(&page, series, &body);
    gzip_compress(buffer_str(&body), GZIP_LEVEL, out);
    return NULL;
}

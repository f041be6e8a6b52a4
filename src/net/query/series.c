#include "net/query/series.h"

static int compare_series(const void *left, const void *right) {
    const struct series *a = left;
    const struct series *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->labels, b->labels);
}

void series_collect(struct profile *profile, struct measure measure, series_list *list) {
    profile_sort_by_time(profile);
    CLEANUP(map_free) struct map positions = {0};
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (sample->kind != measure.kind)
            continue;
        bool added = false;
        uint64_t *position = map_insert(&positions, sample->labels, &added);
        if (added) {
            *position = list->count;
            vector_push(list, (struct series){.labels = sample->labels});
        }
        struct series *series = &list->items[*position];
        series->total += measure_sample(measure, sample);
        vector_push(&series->points, (struct point){sample->time, measure_sample(measure, sample)});
    }
    vector_sort(list, compare_series);
}

void series_list_free(series_list *list) {
    VECTOR_FOR_EACH(series, list)
        vector_free(&series->points);
    vector_free(list);
}

void text_labels_collect(const struct profile *profile, text_labels *labels) {
    VECTOR_FOR_EACH(sample, &profile->samples) {
        size_t count = 0;
        const struct label *set = profile_labels(profile, sample->labels, &count);
        for (size_t i = 0; i < count; i++)
            vector_push(labels,
                        (struct text_label){profile_text(profile, set[i].key), profile_text(profile, set[i].value)});
    }
}

static int compare_labels(const void *left, const void *right) {
    const struct text_label *a = left;
    const struct text_label *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->value, b->value);
}

void text_labels_sort(text_labels *labels) {
    vector_sort(labels, compare_labels);
    size_t kept = 0;
    VECTOR_FOR_EACH(label, labels)
        if (!kept || compare_labels(label, &labels->items[kept - 1]) != 0)
            labels->items[kept++] = *label;
    labels->count = kept;
}

// A store's answer as lines on a chart: one for each set of labels.
#pragma once

#include "model/measure.h"

struct point {
    int64_t time;
    amount value;
};

struct series {
    labels_id labels;
    amount total;
    VECTOR(struct point) points; // in order of time
};

typedef VECTOR(struct series) series_list;

// The largest first. Sorts the profile's samples.
void series_collect(struct profile *profile, struct measure measure, series_list *list);
void series_list_free(series_list *list);

struct text_label {
    const char *key, *value;
};

typedef VECTOR(struct text_label) text_labels;

// Adds the labels of every sample. Their text belongs to the profile.
void text_labels_collect(const struct profile *profile, text_labels *labels);
// By key and then by value, without repeats.
void text_labels_sort(text_labels *labels);

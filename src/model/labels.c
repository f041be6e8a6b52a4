// Keys with values: sets of labels, and the profile's own metadata and notes.
#include <inttypes.h>
#include <stdio.h>

#include "model/profile.h"

struct ordered_label {
    struct label label;
    size_t position;
};

static int compare_by_key_then_position(const void *left, const void *right) {
    const struct ordered_label *a = left;
    const struct ordered_label *b = right;
    return a->label.key != b->label.key ? COMPARE(a->label.key, b->label.key) : COMPARE(a->position, b->position);
}

static bool is_canonical(const struct label *labels, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!labels[i].value || (i && labels[i - 1].key >= labels[i].key))
            return false;
    }
    return true;
}

static labels_id intern(struct profile *profile, const struct label *labels, size_t count) {
    return count ? interner_add(&profile->label_sets, (struct str){(const char *)labels, count * sizeof(*labels)}, NULL)
                 : 0;
}

labels_id profile_add_labels(struct profile *profile, const struct label *labels, size_t count) {
    if (is_canonical(labels, count))
        return intern(profile, labels, count);
    AUTO_FREE struct ordered_label *ordered = xcalloc(count, sizeof(*ordered));
    for (size_t i = 0; i < count; i++)
        ordered[i] = (struct ordered_label){labels[i], i};
    qsort(ordered, count, sizeof(*ordered), compare_by_key_then_position);
    AUTO_VECTOR VECTOR(struct label) kept = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_last_of_key = i + 1 == count || ordered[i + 1].label.key != ordered[i].label.key;
        if (is_last_of_key && ordered[i].label.value)
            vector_push(&kept, ordered[i].label);
    }
    return intern(profile, kept.items, kept.count);
}

labels_id profile_with_label(struct profile *profile, labels_id labels, const char *key, struct str value) {
    size_t count = 0;
    const struct label *present = profile_labels(profile, labels, &count);
    AUTO_FREE struct label *all = xcalloc(count + 1, sizeof(*all));
    memcpy(all, present, count * sizeof(*all));
    all[count].key = profile_add_text(profile, key);
    all[count].value = profile_add_string(profile, value);
    return profile_add_labels(profile, all, count + 1);
}

labels_id profile_with_number_label(struct profile *profile, labels_id labels, const char *key, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof(digits), "%" PRId64, value);
    return profile_with_label(profile, labels, key, str_from(digits));
}

const struct label *profile_labels(const struct profile *profile, labels_id labels, size_t *count) {
    struct str bytes = interner_get(&profile->label_sets, labels);
    *count = bytes.length / sizeof(struct label);
    return (const struct label *)bytes.data;
}

static string_id value_of(const struct label *labels, size_t count, string_id key) {
    for (size_t i = 0; i < count; i++) {
        if (labels[i].key == key)
            return labels[i].value;
    }
    return 0;
}

string_id profile_label_value(const struct profile *profile, labels_id labels, string_id key) {
    size_t count = 0;
    const struct label *set = profile_labels(profile, labels, &count);
    return value_of(set, count, key);
}

const char *profile_label_text(const struct profile *profile, labels_id labels, const char *key) {
    string_id id = 0;
    return profile_find_text(profile, key, &id) ? profile_text(profile, profile_label_value(profile, labels, id)) : "";
}

// Metadata and notes are searched in line, so a file must not be able to make them long.
enum {
    MOST_REMARKS = 256
};

void profile_set_metadata(struct profile *profile, const char *key, const char *value) {
    struct label entry = {.key = profile_add_text(profile, key)};
    entry.value = profile_add_text(profile, value);
    VECTOR_FOR_EACH(present, &profile->metadata) {
        if (present->key == entry.key) {
            present->value = entry.value;
            return;
        }
    }
    if (profile->metadata.count < MOST_REMARKS)
        vector_push(&profile->metadata, entry);
}

const char *profile_metadata(const struct profile *profile, const char *key) {
    string_id id = 0;
    if (!profile_find_text(profile, key, &id))
        return "";
    return profile_text(profile, value_of(profile->metadata.items, profile->metadata.count, id));
}

void profile_add_note(struct profile *profile, const char *text) {
    string_id note = profile_add_text(profile, text);
    VECTOR_FOR_EACH(present, &profile->notes) {
        if (*present == note)
            return;
    }
    if (profile->notes.count < MOST_REMARKS)
        vector_push(&profile->notes, note);
}

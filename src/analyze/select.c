// Checking a selection, and its flags that choose by kind and by label.
#include "analyze/select.h"

#include <strings.h>

#include "codec/regex.h"

struct error *parse_label(const char *text, struct str *key, struct str *value) {
    *value = str_from(text);
    *key = str_take_until(value, '=');
    if (!key->length || key->length == strlen(text))
        return error_usage("--label: '%s' is not KEY=VALUE", text);
    return NULL;
}

static struct error *check_patterns(const char *flag, const text_vector *patterns) {
    VECTOR_FOR_EACH(pattern, patterns) {
        CLEANUP(regex_cleanup) struct regex *regex = NULL;
        TRY(error_wrap(regex_compile(str_from(*pattern), false, &regex), "%s", flag));
    }
    return NULL;
}

struct error *selection_check(const struct selection *selection) {
    struct time_range range;
    TRY(selection_time_range(selection, 0, 0, &range));
    VECTOR_FOR_EACH(label, &selection->labels) {
        struct str key;
        struct str value;
        TRY(parse_label(*label, &key, &value));
    }
    TRY(check_patterns("--focus", &selection->focus));
    TRY(check_patterns("--ignore", &selection->ignore));
    return check_patterns("--hide", &selection->hide);
}

unsigned selection_needs(const struct selection *selection) {
    return (selection_has_times(selection) ? KEEP_TIMES : 0) |
           (selection->labels.count || selection->group_by ? KEEP_LABELS : 0);
}

// True when, for every key that is asked for, one of its values is there. An empty value asks for no such label.
static bool has_labels(const struct profile *profile, labels_id labels, const struct label *wanted, size_t count) {
    for (size_t i = 0; i < count; i++) {
        string_id value = profile_label_value(profile, labels, wanted[i].key);
        bool is_met = false;
        for (size_t j = 0; j < count; j++)
            is_met |= wanted[j].key == wanted[i].key && wanted[j].value == value;
        if (!is_met)
            return false;
    }
    return true;
}

void select_labels(struct profile *profile, const text_vector *labels) {
    if (!labels->count)
        return;
    AUTO_FREE struct label *wanted = xcalloc(labels->count, sizeof(*wanted));
    for (size_t i = 0; i < labels->count; i++) {
        struct str value = str_from(labels->items[i]);
        wanted[i].key = profile_add_string(profile, str_take_until(&value, '='));
        wanted[i].value = profile_add_string(profile, value);
    }
    AUTO_FREE bool *is_kept = xcalloc(profile->label_sets.entries.count, sizeof(bool));
    for (labels_id id = 0; id < profile->label_sets.entries.count; id++)
        is_kept[id] = has_labels(profile, id, wanted, labels->count);
    size_t kept = 0;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (is_kept[sample->labels])
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    kept = 0;
    VECTOR_FOR_EACH(event, &profile->events) {
        if (is_kept[event->labels])
            profile->events.items[kept++] = *event;
        else
            --*map_insert(&profile->event_counts, event->type, NULL);
    }
    profile->events.count = kept;
}

void select_only_kind(struct profile *profile, kind_id kind) {
    size_t kept = 0;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (sample->kind == kind)
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
}

// A reader that gives a kind wick's name keeps the file's own name for it in the metadata, as "event.NAME".
static kind_id find_kind(const struct profile *profile, const char *name) {
    AUTO_FREE char *alias_key = xasprintf("event.%s", name);
    const char *alias = profile_metadata(profile, alias_key);
    kind_id found = NO_KIND;
    for (kind_id id = 0; id < profile->kinds.count; id++) {
        const char *own_name = profile_text(profile, profile->kinds.items[id].name);
        bool is_better = found == NO_KIND || id == profile->default_kind;
        if (is_better && (strcmp(own_name, name) == 0 || (*alias && strcmp(own_name, alias) == 0)))
            found = id;
    }
    for (kind_id id = 0; id < profile->kinds.count && found == NO_KIND; id++) {
        if (strcasecmp(profile_text(profile, profile->kinds.items[id].name), name) == 0)
            found = id;
    }
    return found;
}

static struct error *no_such_kind(const struct profile *profile, const char *name) {
    AUTO_BUFFER struct buffer present = {0};
    VECTOR_FOR_EACH(kind, &profile->kinds)
        buffer_printf(&present, "%s%s", present.length ? ", " : "", profile_text(profile, kind->name));
    return error_new("there are no '%s' samples here; choose with -e from: %s", name, buffer_text(&present));
}

struct error *select_measure(const struct profile *profile, const struct selection *selection,
                             struct measure *measure) {
    kind_id kind = selection->event ? find_kind(profile, selection->event) : profile->default_kind;
    if (kind == NO_KIND && profile->kinds.count)
        return no_such_kind(profile, selection->event);
    enum value_type value = VALUE_WEIGHT;
    if (str_is(str_from(selection->value), "samples"))
        value = VALUE_SAMPLES;
    else if (str_is(str_from(selection->value), "bytes"))
        value =
            str_is(str_from(measure_unit(profile, (struct measure){kind})), UNIT_BYTES) ? VALUE_WEIGHT : VALUE_BYTES;
    *measure = measure_of(profile, kind, value);
    return NULL;
}

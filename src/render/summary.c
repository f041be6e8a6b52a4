#include "render/summary.h"

#include "base/terminal.h"
#include "codec/json_writer.h"

struct event_count {
    struct str type;
    uint64_t count;
};

typedef VECTOR(struct event_count) event_counts;

static int compare_event_counts(const void *left, const void *right) {
    const struct event_count *a = left;
    const struct event_count *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : str_compare(a->type, b->type);
}

static event_counts sorted_event_counts(const struct profile *profile) {
    event_counts counts = {0};
    MAP_FOR_EACH(entry, &profile->event_counts) {
        if (entry->value)
            vector_push(&counts, (struct event_count){profile_string(profile, (string_id)entry->key), entry->value});
    }
    vector_sort(&counts, compare_event_counts);
    return counts;
}

static amount total_of(const struct profile *profile, kind_id kind, enum value_type value) {
    return measure_total(profile, measure_of(profile, kind, value));
}

// Keys that start with "event." only record what the file called a kind.
static bool is_shown(const struct profile *profile, const struct label *entry) {
    return entry->value && !str_starts_with(profile_string(profile, entry->key), "event.");
}

static void add_row(struct buffer *out, struct str name, int name_width, const char *value) {
    AUTO_BUFFER struct buffer escaped = {0};
    terminal_escape(&escaped, name);
    buffer_printf(out, "%-*s ", name_width, buffer_text(&escaped));
    terminal_escape(out, str_from(value));
    buffer_add_char(out, '\n');
}

static void add_kind_row(const struct profile *profile, kind_id id, struct buffer *out) {
    const struct kind *kind = &profile->kinds.items[id];
    const char *unit = profile_text(profile, kind->unit);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s samples", format_count(total_of(profile, id, VALUE_SAMPLES)).text);
    if (strcmp(unit, UNIT_SAMPLES) != 0)
        buffer_printf(&text, ", %s", format_amount(total_of(profile, id, VALUE_WEIGHT), unit).text);
    if (strcmp(unit, UNIT_SAMPLES) != 0 && strcmp(unit, UNIT_NANOSECONDS) != 0 && strcmp(unit, UNIT_BYTES) != 0)
        buffer_printf(&text, " %s", unit);
    amount bytes = total_of(profile, id, VALUE_BYTES);
    if (bytes > 0)
        buffer_printf(&text, ", %s moved", format_size((double)bytes).text);
    buffer_add(&text, kind->is_estimated ? ", estimated" : "");
    buffer_add(&text, id == profile->default_kind && profile->kinds.count > 1 ? " (the default)" : "");
    buffer_add(out, "  ");
    add_row(out, profile_string(profile, kind->name), 12, buffer_text(&text));
}

void summary_write_text(const struct profile *profile, struct buffer *out) {
    const int key_width = 14;
    VECTOR_FOR_EACH(entry, &profile->metadata) {
        if (is_shown(profile, entry))
            add_row(out, profile_string(profile, entry->key), key_width, profile_text(profile, entry->value));
    }
    if (profile->start != NO_TIME && profile->has_wall_clock)
        add_row(out, STR("start"), key_width, format_local_time(profile->start).text);
    if (profile->start != NO_TIME)
        add_row(out, STR("duration"), key_width, format_duration((double)(profile->end - profile->start)).text);
    if (profile->lost)
        add_row(out, STR("lost samples"), key_width, format_count(profile->lost).text);
    buffer_add(out, profile->kinds.count ? "\nKinds\n" : "\nNo samples\n");
    for (kind_id id = 0; id < profile->kinds.count; id++)
        add_kind_row(profile, id, out);
    AUTO_VECTOR event_counts counts = sorted_event_counts(profile);
    buffer_add(out, counts.count ? "\nEvents\n" : "");
    VECTOR_FOR_EACH(entry, &counts) {
        buffer_printf(out, "  %12s ", format_count(entry->count).text);
        terminal_escape(out, entry->type);
        buffer_add_char(out, '\n');
    }
}

static bool shares_name_with_earlier_kind(const struct profile *profile, kind_id id) {
    for (kind_id earlier = 0; earlier < id; earlier++) {
        if (profile->kinds.items[earlier].name == profile->kinds.items[id].name)
            return true;
    }
    return false;
}

static void write_json_kind(struct json_writer *json, const struct profile *profile, kind_id id) {
    const struct kind *kind = &profile->kinds.items[id];
    AUTO_BUFFER struct buffer key = {0};
    buffer_add_str(&key, profile_string(profile, kind->name));
    if (shares_name_with_earlier_kind(profile, id))
        buffer_printf(&key, " (%s)", profile_text(profile, kind->unit));
    json_begin_object(json_key_str(json, buffer_str(&key)));
    json_number(json_key(json, "samples"), total_of(profile, id, VALUE_SAMPLES));
    json_number(json_key(json, "weight"), total_of(profile, id, VALUE_WEIGHT));
    json_string(json_key(json, "unit"), profile_string(profile, kind->unit));
    json_boolean(json_key(json, "estimated"), kind->is_estimated);
    amount bytes = total_of(profile, id, VALUE_BYTES);
    if (bytes > 0)
        json_number(json_key(json, "bytes"), bytes);
    json_end_object(json);
}

static void write_json_remarks(struct json_writer *json, const struct profile *profile) {
    json_begin_object(json_key(json, "metadata"));
    VECTOR_FOR_EACH(entry, &profile->metadata) {
        if (is_shown(profile, entry))
            json_string(json_key_str(json, profile_string(profile, entry->key)), profile_string(profile, entry->value));
    }
    json_end_object(json);
    json_begin_array(json_key(json, "notes"));
    VECTOR_FOR_EACH(note, &profile->notes)
        json_string(json, profile_string(profile, *note));
    json_end_array(json);
}

void summary_write_json(const struct profile *profile, struct buffer *out) {
    struct json_writer json = {out};
    bool has_times = profile->start != NO_TIME;
    const char *engine = profile_metadata(profile, "engine");
    json_begin_object(&json);
    json_text(json_key(&json, "format"), profile_metadata(profile, "format"));
    struct short_text start = format_timestamp(has_times ? profile->start : 0);
    json_text(json_key(&json, "start"), has_times && profile->has_wall_clock ? start.text : NULL);
    json_number(json_key(&json, "duration_s"), has_times ? (amount)(profile->end - profile->start) / SECOND : 0);
    json_text(json_key(&json, "engine"), *engine ? engine : NULL);
    json_number(json_key(&json, "lost"), profile->lost);
    json_begin_object(json_key(&json, "kinds"));
    for (kind_id id = 0; id < profile->kinds.count; id++)
        write_json_kind(&json, profile, id);
    json_end_object(&json);
    json_begin_object(json_key(&json, "events"));
    AUTO_VECTOR event_counts counts = sorted_event_counts(profile);
    VECTOR_FOR_EACH(entry, &counts)
        json_number(json_key_str(&json, entry->type), entry->count);
    json_end_object(&json);
    write_json_remarks(&json, profile);
    json_end_object(&json);
    json_end_line(&json);
}

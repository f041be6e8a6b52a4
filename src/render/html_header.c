// The JSON at the start of a page's payload: `Header` in web/src/data/decode.ts.
#include <math.h>

#include "analyze/event_family.h"
#include "analyze/explain.h"
#include "codec/json_writer.h"
#include "codec/regex.h"
#include "render/html_payload.h"

enum {
    MOST_CHANGES = 4
};

static double seconds(amount nanoseconds) {
    return (double)(nanoseconds / SECOND);
}

static void write_facts(const struct profile *profile, struct json_writer *json) {
    static const struct {
        const char *key, *suffix;
    } facts[] = {{"format", ""}, {"engine", " engine"}, {"frequency", " Hz"}};
    json_begin_array(json_key(json, "facts"));
    for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
        const char *value = profile_metadata(profile, facts[i].key);
        AUTO_FREE char *fact = xasprintf("%s%s", value, facts[i].suffix);
        if (*value && strcmp(value, "wick") != 0)
            json_text(json, fact);
    }
    AUTO_FREE char *lost = xasprintf("%s samples lost", format_count(profile->lost).text);
    if (profile->lost)
        json_text(json, lost);
    VECTOR_FOR_EACH(note, &profile->notes)
        json_text(json, profile_text(profile, *note));
    json_end_array(json);
}

static void write_summary(const struct page *page, struct json_writer *json) {
    const struct html_options *options = page->options;
    const struct profile *profile = page->sides[0].profile;
    const char *title = options->title ? options->title : "profile";
    AUTO_FREE char *both = options->before_title ? xasprintf("%s → %s", options->before_title, title) : NULL;
    json_text(json_key(json, "title"), both ? both : title);
    write_facts(profile, json);
    json_number(json_key(json, "start"), profile->has_wall_clock ? seconds(page->start) : 0);
    // The end of a range is not in it, so the last sample needs a tick more.
    json_number(json_key(json, "duration"), page->duration ? seconds(page->duration + page->tick) : 0);
    json_number(json_key(json, "tick"), seconds(page->tick));
    json_boolean(json_key(json, "comparesProfiles"), options->before.profile);
    json_boolean(json_key(json, "normalize"), options->normalize);
    json_begin_array(json_key(json, "frameKinds"));
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        json_text(json, frame_kind_name(kind));
    json_text(json, "gc");
    json_text(json, "compiler");
    json_end_array(json);
}

static struct error *write_group(const struct page *page, const char *rule, struct json_writer *json) {
    const char *equals = strrchr(rule, '=');
    if (!equals || equals == rule || !equals[1])
        return error_usage("--color takes REGEX=COLOR, such as 'parse.*=orange', not '%s'", rule);
    CLEANUP(regex_cleanup) struct regex *regex = NULL;
    TRY(error_wrap(regex_compile(str_between(rule, equals), false, &regex), "--color"));
    json_begin_object(json);
    json_string(json_key(json, "pattern"), str_between(rule, equals));
    json_text(json_key(json, "color"), equals + 1);
    json_begin_array(json_key(json, "functions"));
    for (uint32_t i = 0; i < page->functions.count; i++) {
        const struct page_function *function = &page->functions.items[i];
        if (regex_matches(regex, str_head(function->key, function->name_length)))
            json_integer(json, i + 1);
    }
    json_end_array(json);
    json_end_object(json);
    return NULL;
}

// A set that no sample has is left empty, so that the page tells nothing of what a selection left out.
static void write_label_sets(const struct page *page, struct json_writer *json) {
    json_begin_array(json_key(json, "labelSets"));
    for (size_t side = 0; side < page->side_count; side++) {
        const struct profile *profile = page->sides[side].profile;
        AUTO_FREE bool *is_used = xcalloc(profile->label_sets.entries.count, sizeof(bool));
        VECTOR_FOR_EACH(sample, &profile->samples)
            is_used[sample->labels] = true;
        for (labels_id id = 0; id < profile->label_sets.entries.count; id++) {
            size_t count = 0;
            const struct label *labels = profile_labels(profile, id, &count);
            json_begin_object(json);
            for (size_t i = 0; is_used[id] && i < count; i++)
                json_string(json_key_str(json, profile_string(profile, labels[i].key)),
                            profile_string(profile, labels[i].value));
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void write_finding(const struct page *page, const struct profile *profile, const struct finding *finding,
                          const char *kind, struct json_writer *json) {
    json_begin_object(json);
    json_text(json_key(json, "id"), finding->id);
    json_text(json_key(json, "title"), finding->title);
    json_text(json_key(json, "text"), finding->text);
    json_text(json_key(json, "remedy"), finding->remedy);
    json_number(json_key(json, "share"), finding->share);
    json_text(json_key(json, "kind"), kind);
    json_integer(json_key(json, "fn"), finding->frame.name ? page_function_of(page, profile, &finding->frame) : 0);
    json_end_object(json);
}

static void write_explanation(const struct page *page, const struct page_series *series, struct json_writer *json) {
    const struct profile *profile = series->side->profile;
    struct explain_options options = {series->measure, page->options->keep_lines, page->options->is_partial};
    AUTO_FINDINGS finding_vector findings = explain(profile, &options);
    VECTOR_FOR_EACH(finding, &findings) {
        bool is_own = finding->kind == series->measure.kind;
        write_finding(page, profile, finding,
                      is_own ? series->name : measure_name(profile, (struct measure){finding->kind}), json);
    }
}

// On a page that compares, the findings are the largest significant changes.
static void write_changes(const struct page *page, const struct page_series *series, struct json_writer *json) {
    const struct html_options *options = page->options;
    AUTO_DIFF struct diff diff = {0};
    diff_build(&diff, options->before, (struct diff_side){series->side->profile, series->measure},
               (struct diff_options){options->keep_lines, options->normalize});
    unsigned count = 0;
    VECTOR_FOR_EACH(row, &diff.rows) {
        if (!row->is_significant || count++ >= MOST_CHANGES)
            continue;
        const char *unit = diff_unit(&diff);
        const char *course = row->before == 0           ? "New"
                             : row->after == 0          ? "Gone"
                             : row->after > row->before ? "More"
                                                        : "Less";
        AUTO_FREE char *title = xasprintf("%s: %s", course, row->function->name.data);
        AUTO_FREE char *text = xasprintf("%s itself went from %s to %s.", row->function->name.data,
                                         format_amount(row->before, unit).text, format_amount(row->after, unit).text);
        double share =
            (double)(fabsl(row->after - row->before) / (diff.before_total > 0 ? diff.before_total : diff.after_total));
        struct finding change = {"change", title, text, "", share, .frame = row->function->frame};
        write_finding(page, row->profile, &change, series->name, json);
    }
}

static void write_series(const struct page *page, const struct page_series *series, struct json_writer *json) {
    // An empty side of a comparison has no unit of its own.
    const struct page_series *with_unit =
        page->side_count > 1 && !series->samples.count ? &page->series.items[series == page->series.items] : series;
    bool is_before = series->side != page->sides;
    json_begin_object(json);
    json_text(json_key(json, "kind"), series->name);
    json_text(json_key(json, "unit"), measure_unit(with_unit->side->profile, with_unit->measure));
    json_boolean(json_key(json, "before"), is_before);
    json_boolean(json_key(json, "timed"), series->is_timed);
    json_integer(json_key(json, "length"), (int64_t)series->samples.count);
    json_number(json_key(json, "scale"), series->scale);
    json_begin_array(json_key(json, "findings"));
    if (!is_before)
        (page->side_count > 1 ? write_changes : write_explanation)(page, series, json);
    json_end_array(json);
    json_end_object(json);
}

static void describe_event(const struct profile *profile, const struct event *event, struct buffer *out) {
    for (size_t i = 0; i < event->field_count; i++) {
        const struct field *field = &profile->fields.items[event->first_field + i];
        buffer_printf(out, "%s%s ", i ? ", " : "", profile_text(profile, field->key));
        if (field->type == FIELD_STRING)
            buffer_add_str(out, profile_string(profile, field->string));
        else if (field->type == FIELD_BOOLEAN)
            buffer_add(out, field->integer ? "yes" : "no");
        else
            buffer_add_real(out, field->type == FIELD_REAL ? (amount)field->real : (amount)field->integer);
    }
}

// `usage` events are the memory readings, and the others are the timeline's marks.
static void write_events(const struct page *page, bool readings, struct json_writer *json) {
    const struct profile *profile = page->sides[0].profile;
    AUTO_BUFFER struct buffer detail = {0};
    json_begin_array(json_key(json, readings ? "memory" : "events"));
    VECTOR_FOR_EACH(event, &profile->events) {
        const char *family = event_family(profile, event);
        bool is_usage = event_is(profile, event, "usage");
        const struct field *memory = is_usage ? profile_event_field(profile, event, "rss_bytes") : NULL;
        if (!family || page->side_count > 1 || event->time == NO_TIME || (readings ? !memory : is_usage))
            continue;
        json_begin_object(json);
        json_number(json_key(json, "time"), round(seconds((amount)event->time - page->start) * 1e6) / 1e6);
        json_integer(json_key(json, "pid"), strtol(profile_label_text(profile, event->labels, "pid"), NULL, 10));
        if (readings) {
            json_number(json_key(json, "bytes"), memory->type == FIELD_REAL ? memory->real : (double)memory->integer);
        } else {
            detail.length = 0;
            describe_event(profile, event, &detail);
            json_text(json_key(json, "type"), family);
            json_number(json_key(json, "duration"), seconds(event->duration));
            json_string(json_key(json, "detail"), buffer_str(&detail));
        }
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *page_write_header(const struct page *page, struct buffer *out) {
    struct json_writer json = {out};
    json_begin_object(&json);
    write_summary(page, &json);
    json_begin_array(json_key(&json, "groups"));
    for (size_t i = 0; page->options->colors && i < page->options->colors->count; i++)
        TRY(write_group(page, page->options->colors->items[i], &json));
    json_end_array(&json);
    write_label_sets(page, &json);
    json_begin_array(json_key(&json, "series"));
    VECTOR_FOR_EACH(series, &page->series)
        write_series(page, series, &json);
    json_end_array(&json);
    write_events(page, false, &json);
    write_events(page, true, &json);
    json_end_object(&json);
    return NULL;
}

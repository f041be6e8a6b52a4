#include "agent/triggers.h"

#include "base/units.h"

#include <stdio.h>

#define QUIET_TIME (10 * SECOND)
#define USAGE_INTERVAL SECOND // the time that a `usage` event tells of
#define TIMING_SLACK (SECOND / 4)
#define HIGHEST_PERCENT 1e6

static struct error *parse_threshold(struct str metric, struct str text, struct trigger_rule *rule) {
    if (str_is(metric, "rss")) {
        *rule = (struct trigger_rule){.metric = "rss", .field = "rss_bytes"};
        AUTO_FREE char *size_text = str_copy(text);
        uint64_t size = 0;
        TRY(parse_size(size_text, &size));
        rule->threshold = (int64_t)MIN(size, INT64_MAX);
        return NULL;
    }
    if (!str_is(metric, "cpu"))
        return error_usage("a rule starts with cpu> or rss>");
    long double percent = 0;
    str_take_suffix(&text, "%");
    if (!str_to_real(str_trim(text), &percent) || percent < 0 || percent > HIGHEST_PERCENT)
        return error_usage("'%.*s' is not a percentage", STR_ARG(text));
    *rule = (struct trigger_rule){.metric = "cpu", .field = "cpu_percent", .threshold = (int64_t)percent};
    return NULL;
}

static struct error *parse_rule(struct str text, struct trigger_rule *rule) {
    struct str metric = str_trim(str_take_until(&text, '>'));
    size_t word = str_find(text, "for");
    TRY(parse_threshold(metric, str_trim(str_head(text, word)), rule));
    if (word == STR_NOT_FOUND)
        return NULL;
    AUTO_FREE char *duration = str_copy(str_trim(str_skip(text, word + strlen("for"))));
    return parse_duration(duration, &rule->duration);
}

struct error *triggers_add_rule(struct triggers *triggers, const char *text) {
    struct trigger_rule rule = {0};
    struct error *error = error_wrap(parse_rule(str_from(text), &rule), "--snapshot-when '%s'", text);
    if (!error)
        vector_push(&triggers->rules, rule);
    return error_advise(error, "write it like 'cpu>90%% for 30s' or 'rss>2G'");
}

static void fire(struct triggers *triggers, const char *cause, const struct profile *profile, labels_id labels) {
    if (!triggers->pending[0])
        snprintf(triggers->pending, sizeof triggers->pending, "%.16s-%.32s-%.16s", cause,
                 profile_label_text(profile, labels, "process"), profile_label_text(profile, labels, "pid"));
}

// A rule fires once for a process, and again only after the process has come back under the threshold.
static bool rule_fires(struct trigger_rule *rule, const struct field *field, uint64_t pid, int64_t now) {
    if (!field || field->integer <= rule->threshold) {
        map_remove(&rule->since, pid);
        return false;
    }
    bool is_new = false;
    uint64_t *since = map_insert(&rule->since, pid, &is_new);
    if (is_new)
        *since = (uint64_t)now;
    if (*since == 0 || now - (int64_t)*since + USAGE_INTERVAL + TIMING_SLACK < rule->duration)
        return false;
    *since = 0;
    return true;
}

void triggers_observe(struct triggers *triggers, const struct profile *profile, int64_t now) {
    VECTOR_FOR_EACH(event, &profile->events) {
        struct str type = profile_string(profile, event->type);
        uint64_t pid = 0;
        if ((!str_is(type, "usage") && !str_is(type, "exit")) ||
            !str_to_u64(str_from(profile_label_text(profile, event->labels, "pid")), &pid))
            continue;
        const struct field *cause = profile_event_field(profile, event, "cause");
        if (cause)
            fire(triggers, profile_text(profile, cause->string), profile, event->labels);
        VECTOR_FOR_EACH(rule, &triggers->rules) {
            if (rule_fires(rule, profile_event_field(profile, event, rule->field), pid, now))
                fire(triggers, rule->metric, profile, event->labels);
        }
    }
}

char *triggers_take(struct triggers *triggers, int64_t now, bool is_last) {
    if (!triggers->pending[0] || (now < triggers->quiet_until && !is_last))
        return NULL;
    char *reason = xstrdup(triggers->pending);
    triggers->pending[0] = '\0';
    triggers->quiet_until = now + QUIET_TIME;
    return reason;
}

void triggers_free(struct triggers *triggers) {
    VECTOR_FOR_EACH(rule, &triggers->rules)
        map_free(&rule->since);
    vector_free(&triggers->rules);
}

#include "render/event_list.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/terminal.h"
#include "base/units.h"
#include "codec/json_writer.h"

static long double offset_of(const struct event *event, int64_t origin) {
    return event->time == NO_TIME ? 0 : (long double)(event->time - origin) / SECOND;
}

static void write_field_text(const struct profile *profile, const struct field *field, struct buffer *out) {
    buffer_add_char(out, ' ');
    terminal_escape(out, profile_string(profile, field->key));
    buffer_add_char(out, '=');
    if (field->type == FIELD_INTEGER) {
        buffer_printf(out, "%" PRId64, field->integer);
    } else if (field->type == FIELD_REAL) {
        buffer_printf(out, "%g", field->real);
    } else if (field->type == FIELD_BOOLEAN) {
        buffer_add(out, field->integer ? "true" : "false");
    } else {
        struct str text = profile_string(profile, field->string);
        const char *quote = !text.length || str_contains(text, " ") ? "\"" : "";
        buffer_add(out, quote);
        terminal_escape(out, text);
        buffer_add(out, quote);
    }
}

void event_write_text(const struct profile *profile, const struct event *event, int64_t origin, struct buffer *out) {
    if (profile->has_wall_clock && event->time > 0)
        buffer_printf(out, "%s.%03d ", format_local_time(event->time).text, (int)(event->time % SECOND / MILLISECOND));
    buffer_printf(out, "%9.3Lfs  ", offset_of(event, origin));
    terminal_escape(out, profile_string(profile, event->type));
    if (event->duration)
        buffer_printf(out, " (%s)", format_duration((double)event->duration).text);
    buffer_add_char(out, ' ');
    static const char *const keys[] = {"process", "pid", "thread"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        struct field label = {.type = FIELD_STRING};
        if (profile_find_text(profile, keys[i], &label.key) &&
            (label.string = profile_label_value(profile, event->labels, label.key)))
            write_field_text(profile, &label, out);
    }
    for (size_t i = 0; i < event->field_count; i++)
        write_field_text(profile, &profile->fields.items[event->first_field + i], out);
    buffer_add_char(out, '\n');
}

static void write_field_json(struct json_writer *json, const struct profile *profile, const struct field *field) {
    json_key_str(json, profile_string(profile, field->key));
    if (field->type == FIELD_INTEGER)
        json_integer(json, field->integer);
    else if (field->type == FIELD_REAL)
        json_number(json, field->real);
    else if (field->type == FIELD_BOOLEAN)
        json_boolean(json, field->integer);
    else
        json_string(json, profile_string(profile, field->string));
}

static void write_id(struct json_writer *json, const struct profile *profile, const struct event *event,
                     const char *key) {
    int64_t id = 0;
    if (str_to_i64(str_from(profile_label_text(profile, event->labels, key)), &id))
        json_integer(json_key(json, key), id);
    else
        json_null(json_key(json, key));
}

static void write_stack(struct json_writer *json, const struct profile *profile, stack_id stack) {
    AUTO_BUFFER struct buffer name = {0};
    json_begin_array(json_key(json, "stack"));
    for (; stack != ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        name.length = 0;
        profile_frame_name(profile, profile_leaf(profile, stack), true, &name);
        json_string(json, buffer_str(&name));
    }
    json_end_array(json);
}

void event_write_json(const struct profile *profile, const struct event *event, int64_t origin, struct buffer *out) {
    struct short_text time;
    if (profile->has_wall_clock && event->time != NO_TIME)
        time = format_timestamp(event->time);
    else
        snprintf(time.text, sizeof(time.text), "%.9Lfs", offset_of(event, origin));
    struct json_writer json = {out};
    json_begin_object(&json);
    json_text(json_key(&json, "time"), time.text);
    json_number(json_key(&json, "offset_s"), offset_of(event, origin));
    json_string(json_key(&json, "type"), profile_string(profile, event->type));
    json_integer(json_key(&json, "duration_ns"), event->duration);
    write_id(&json, profile, event, "pid");
    write_id(&json, profile, event, "tid");
    json_text(json_key(&json, "process"), profile_label_text(profile, event->labels, "process"));
    json_text(json_key(&json, "thread"), profile_label_text(profile, event->labels, "thread"));
    json_begin_object(json_key(&json, "fields"));
    for (size_t i = 0; i < event->field_count; i++)
        write_field_json(&json, profile, &profile->fields.items[event->first_field + i]);
    json_end_object(&json);
    if (event->stack != ROOT_STACK)
        write_stack(&json, profile, event->stack);
    json_end_object(&json);
    json_end_line(&json);
}

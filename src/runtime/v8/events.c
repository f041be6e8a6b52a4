#include "runtime/v8/events.h"

struct fields {
    struct runtime_field items[6];
    size_t count;
};

static void add_text(struct fields *fields, const char *key, const char *text) {
    if (text)
        fields->items[fields->count++] = (struct runtime_field){.key = key, .text = text};
}

static const char *shown_name(const char *function) {
    return function && !*function ? "(anonymous)" : function;
}

static void add_place(struct fields *fields, struct v8_place place) {
    add_text(fields, "function", shown_name(place.function));
    add_text(fields, "file", place.file);
    if (place.line)
        fields->items[fields->count++] = (struct runtime_field){.key = "line", .number = place.line};
}

static void emit(struct v8_event event, const char *type, const struct fields *fields) {
    runtime_emit_event(event.recording, &(struct runtime_event){.type = type,
                                                                .time_ns = event.time_ns,
                                                                .duration_ns = event.duration_ns,
                                                                .pid = event.pid,
                                                                .tid = event.tid,
                                                                .fields = fields->items,
                                                                .field_count = fields->count});
}

void v8_emit_gc(struct v8_event event, const char *collector, const char *cause) {
    struct fields fields = {0};
    add_text(&fields, "type", collector);
    add_text(&fields, "cause", cause);
    emit(event, "gc", &fields);
}

void v8_emit_compile(struct v8_event event, struct v8_place place, const char *tier) {
    struct fields fields = {0};
    add_place(&fields, place);
    add_text(&fields, "tier", tier);
    emit(event, "compile", &fields);
}

void v8_emit_deopt(struct v8_event event, struct v8_place place, const char *outer, const char *kind,
                   const char *reason) {
    // V8 also leaves code this way in order to enter better code, which is no loss.
    if (reason && strstr(reason, "OSR"))
        return;
    struct fields fields = {0};
    add_place(&fields, place);
    add_text(&fields, "inlined_into", shown_name(outer));
    add_text(&fields, "kind", kind);
    add_text(&fields, "reason", reason && strcmp(reason, "(unknown)") != 0 ? reason : NULL);
    emit(event, "deopt", &fields);
}

// The one model: every reader and the recorder fill it, and every analysis and writer sees only it.
// Strings, frames, stacks and sets of labels are interned, so equal ids mean equal things, and ids stay valid for the
// profile's life. A profile may already hold other sources when a reader is given it. It is not thread-safe.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
#include "base/map.h"
#include "model/frame.h"

// Holds every 64-bit count exactly, and fractions too. Never negative.
typedef long double amount;

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"
#define UNIT_SAMPLES "samples"

// Times are ns since 1970, or since some other origin where `has_wall_clock` is false.
#define NO_TIME INT64_MIN
#define ROOT_STACK ((stack_id)0)
#define NO_KIND UINT32_MAX

// What samples measure. Kinds that differ in name or in unit are never added up.
struct kind {
    string_id name;    // cpu, wall, offcpu, lock, io, alloc, heap, or a name from the file
    string_id unit;    // of the weight
    bool is_estimated; // its stacks or weights are inferred, not observed
};

// A prefix tree. A parent's id is lower than its children's.
struct stack_node {
    stack_id parent;
    frame_id frame;
};

// Built-in keys: process, pid, thread, tid, host, container, unit, service. A wait carries `state`: "running",
// "idle" (waiting for work), "blocked" or "runqueue".
struct label {
    string_id key;
    string_id value;
};

struct sample {
    int64_t time; // or NO_TIME; for a wait, when it began
    stack_id stack;
    labels_id labels;
    amount weight;
    uint64_t count;      // how many samples this stands for, usually 1
    uint64_t bytes : 48; // the second measure of `io`
    uint64_t kind : 16;
};

enum field_type {
    FIELD_INTEGER,
    FIELD_REAL,
    FIELD_STRING,
    FIELD_BOOLEAN
};

// A nested value is flattened, with dots in its key.
struct field {
    string_id key;
    enum field_type type;
    union {
        int64_t integer; // also a boolean
        double real;
        string_id string;
    };
};

// wick's own types, with their usual fields:
//   gc (type, cause), compile (function, tier), deopt (function, file, line, reason), class-load (class),
//   exception (class, message), exec, exit (status or signal), usage (cpu_percent, rss_bytes; once a second),
//   dropped (type, count).
struct event {
    int64_t time;
    int64_t duration;
    string_id type;
    labels_id labels; // holds pid and tid
    stack_id stack;
    uint32_t field_count;
    size_t first_field;
};

// What the command at hand needs. A reader may skip the work for anything else; it need not.
enum profile_keep {
    KEEP_TIMES = 1, // without it, samples alike in kind, stack and labels become one as they are added
    KEEP_LABELS = 2,
    KEEP_EVENTS = 4, // without it, events are only counted
    KEEP_ALL = 7,
};

struct profile {
    unsigned keep;
    struct interner strings;
    struct interner label_sets;
    VECTOR(struct frame) frames;
    VECTOR(struct stack_node) stacks;
    VECTOR(struct kind) kinds;
    VECTOR(struct sample) samples; // in no particular order
    VECTOR(struct event) events;   // likewise
    VECTOR(struct field) fields;
    struct map event_counts; // type's string_id -> how many, kept or not

    kind_id default_kind; // the first kind added, unless a reader knows better
    int64_t start, end;   // NO_TIME until known
    bool has_wall_clock;
    uint64_t lost;                 // samples that were due but not delivered
    VECTOR(struct label) metadata; // format, engine, frequency, command, ...
    u32_vector notes;              // string ids: what whoever reads the numbers must be told

    u32_vector first_sample_of_stack; // its position plus one, while samples are being added up
    stack_id first_unindexed_stack;   // ROOT_STACK when `stack_index` is up to date
    struct id_index frame_index, stack_index, sample_index;
};

struct profile *profile_new(unsigned keep);
void profile_free(struct profile *profile);
// Drops samples, events, the time range and the lost count. Ids, kinds, metadata and notes stay.
void profile_clear_samples(struct profile *profile);
// Checks that every id and number is in range. Each read ends with it.
MUST_USE struct error *profile_validate(const struct profile *profile);

static inline void profile_cleanup(struct profile **profile) {
    profile_free(*profile);
}
#define AUTO_PROFILE CLEANUP(profile_cleanup)

// Bytes that are not UTF-8 are repaired here, so that everything downstream may rely on it.
string_id profile_add_string(struct profile *profile, struct str text);
string_id profile_add_text(struct profile *profile, const char *text);
bool profile_find_text(const struct profile *profile, const char *text, string_id *id);
frame_id profile_add_frame(struct profile *profile, struct frame frame);
frame_id profile_add_named_frame(struct profile *profile, struct str name, enum frame_kind kind, enum frame_role role);
// The stack in which `parent` calls `frame`.
stack_id profile_push(struct profile *profile, stack_id parent, frame_id frame);
// The same, quicker, for a caller that knows the profile to have no such stack yet.
stack_id profile_push_new(struct profile *profile, stack_id parent, frame_id frame);
// `base` with more frames on it, given leaf first.
stack_id profile_push_leaf_first(struct profile *profile, stack_id base, const frame_id *frames, size_t count);
// Past LIMIT_KINDS the profile fails validation.
kind_id profile_add_kind(struct profile *profile, struct str name, struct str unit);
// Widens the time range to hold the sample. An empty stack becomes "[no stack]", so that every report shows its value.
void profile_add_sample(struct profile *profile, struct sample sample);
// The same for a sample that was filled field by field a moment ago, whose copy would wait for those stores.
void profile_add_sample_at(struct profile *profile, const struct sample *sample);
// Copies the fields; `event.first_field` and `event.field_count` are set here.
void profile_add_event(struct profile *profile, struct event event, const struct field *fields, size_t field_count);
// For a reader that skips events which are not to be kept.
void profile_count_events(struct profile *profile, string_id type, uint64_t count);
void profile_cover_time(struct profile *profile, int64_t time);

// In any order; the last value of a key wins, and an empty value removes the key.
labels_id profile_add_labels(struct profile *profile, const struct label *labels, size_t count);
labels_id profile_with_label(struct profile *profile, labels_id labels, const char *key, struct str value);
labels_id profile_with_number_label(struct profile *profile, labels_id labels, const char *key, int64_t value);
// The labels of a set, which never move.
const struct label *profile_labels(const struct profile *profile, labels_id labels, size_t *count);
// 0 when the set has no such key.
string_id profile_label_value(const struct profile *profile, labels_id labels, string_id key);
// "" when the set has no such key.
const char *profile_label_text(const struct profile *profile, labels_id labels, const char *key);

struct field field_integer(struct profile *profile, const char *key, int64_t value);
struct field field_real(struct profile *profile, const char *key, double value);
struct field field_string(struct profile *profile, const char *key, struct str value);
// NULL when the event has no such field.
const struct field *profile_event_field(const struct profile *profile, const struct event *event, const char *key);

void profile_set_metadata(struct profile *profile, const char *key, const char *value);
// "" when unset.
const char *profile_metadata(const struct profile *profile, const char *key);
// The same note twice is kept once.
void profile_add_note(struct profile *profile, const char *text);

static inline struct str profile_string(const struct profile *profile, string_id id) {
    return interner_get(&profile->strings, id);
}

static inline const char *profile_text(const struct profile *profile, string_id id) {
    return profile_string(profile, id).data;
}

// Of a stack that is not ROOT_STACK.
static inline const struct frame *profile_leaf(const struct profile *profile, stack_id stack) {
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

// Whether `parent + 1` is the stack in which `parent` calls `frame`. A new stack's frames are pushed one after another,
// so most stacks directly follow their parent.
static inline bool profile_is_followed_by(const struct profile *profile, stack_id parent, frame_id frame) {
    const struct stack_node *next = &profile->stacks.items[parent + 1];
    return parent + 1 < profile->stacks.count && next->parent == parent && next->frame == frame;
}

// Replaces `frames` with the stack's frame ids, leaf first.
void profile_stack_frames(const struct profile *profile, stack_id stack, u32_vector *frames);
// Adds the name that users see: `tally (ledger.py)`, or with `with_line`, `tally (ledger.py:12)`.
void profile_frame_name(const struct profile *profile, const struct frame *frame, bool with_line, struct buffer *out);
// Whether any sample has a time.
bool profile_has_times(const struct profile *profile);
// Both sorts are stable.
void profile_sort_by_time(struct profile *profile);

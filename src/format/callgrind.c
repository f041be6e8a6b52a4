// Reads callgrind files, by the "Callgrind Format Specification" in Valgrind's manual. Lines such as fn=NAME set the
// context; a line of numbers gives a position and then a cost for each event, which is the function's own unless the
// line follows calls=.
#include "format/callgrind.h"

#include <inttypes.h>

#include "format/frame_guess.h"
#include "model/call_graph.h"

enum {
    MOST_EVENTS = 64,
    NO_FUNCTION = UINT32_MAX
};

struct event_costs {
    kind_id kind;
    VECTOR(amount) self; // by function
    struct call_graph calls;
};

struct callgrind_reader {
    struct profile *profile;
    struct map objects, files, names; // "(id)" to string_id
    struct map function_ids;          // by object and name
    u32_vector frames;                // by function
    VECTOR(struct event_costs) events;
    u32_vector columns; // the event of each cost in the current part
    size_t position_count;
    string_id object, file, callee_object, callee_file;
    uint32_t function, callee;
    enum {
        OWN_COST,
        CALL_COST
    } next_numbers;
    amount stated_total, read_total; // of each part's first event
    bool has_summary;
};

// "(7) name" defines a number and "(7)" uses it.
static string_id take_name(struct callgrind_reader *reader, struct map *known, struct str text) {
    struct str rest = text;
    uint64_t id = 0;
    if (!str_take_prefix(&rest, "(") || !str_to_u64(str_take_until(&rest, ')'), &id))
        return profile_add_string(reader->profile, text);
    if (str_trim(rest).length)
        map_put(known, id, profile_add_string(reader->profile, str_trim(rest)));
    return (string_id)map_get(known, id);
}

static uint32_t function_for(struct callgrind_reader *reader, string_id object, string_id file, string_id name) {
    struct profile *profile = reader->profile;
    bool is_new = false;
    uint64_t *id = map_insert(&reader->function_ids, (uint64_t)object << 32 | name, &is_new);
    if (is_new) {
        *id = reader->frames.count;
        struct frame frame = {name ? name : profile_add_text(profile, "[unknown]"),
                              .kind = object ? FRAME_NATIVE : FRAME_OTHER};
        frame.file = str_is(profile_string(profile, file), "???") ? 0 : file;
        frame.module = str_is(profile_string(profile, object), "???") ? 0 : object;
        frame.role = frame_guess_role(profile_string(profile, frame.name));
        vector_push(&reader->frames, profile_add_frame(profile, frame));
    }
    return (uint32_t)*id;
}

static struct event_costs describe_event(struct profile *profile, struct str name) {
    static const struct {
        const char *event, *unit;
    } known[] = {
        {"Ir", "instructions"},
        {"Memory_(bytes)", UNIT_BYTES},
        {"ns", UNIT_NANOSECONDS},
        {UNIT_NANOSECONDS, UNIT_NANOSECONDS},
    };
    struct str unit = name;
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        unit = str_is(name, known[i].event) ? str_from(known[i].unit) : unit;
    return (struct event_costs){profile_add_kind(profile, name, unit)};
}

static void read_events(struct callgrind_reader *reader, struct str names) {
    reader->columns.count = 0;
    while (names.length && reader->columns.count < MOST_EVENTS) {
        struct event_costs event = describe_event(reader->profile, str_take_word(&names));
        uint32_t index = 0;
        while (index < reader->events.count && reader->events.items[index].kind != event.kind)
            index++;
        if (index == reader->events.count)
            vector_push(&reader->events, event);
        vector_push(&reader->columns, index);
    }
}

static bool parse_number(struct str word, uint64_t *number) {
    return str_starts_with(word, "0x") ? str_hex_to_u64(word, number) : str_to_u64(word, number);
}

static void read_header(struct callgrind_reader *reader, struct str key, struct str value) {
    uint64_t total = 0;
    if (str_is(key, "events")) {
        read_events(reader, value);
    } else if (str_is(key, "positions")) {
        for (reader->position_count = 0; str_take_word(&value).length;)
            reader->position_count++;
    } else if (str_is(key, "summary") && parse_number(str_take_word(&value), &total)) {
        reader->stated_total += total;
    } else if (str_is(key, "creator")) {
        // Others write a summary that need not be the sum.
        reader->has_summary = str_starts_with(value, "callgrind");
    }
}

static bool read_context(struct callgrind_reader *reader, struct str key, struct str value) {
    if (str_is(key, "ob")) {
        reader->object = take_name(reader, &reader->objects, value);
    } else if (str_is(key, "cob")) {
        reader->callee_object = take_name(reader, &reader->objects, value);
    } else if (str_is(key, "fl") || str_is(key, "fi") || str_is(key, "fe")) {
        reader->file = take_name(reader, &reader->files, value);
    } else if (str_is(key, "cfi") || str_is(key, "cfl")) {
        reader->callee_file = take_name(reader, &reader->files, value);
    } else if (str_is(key, "fn")) {
        reader->function = function_for(reader, reader->object, reader->file, take_name(reader, &reader->names, value));
    } else if (str_is(key, "cfn")) {
        reader->callee = function_for(reader, reader->callee_object ? reader->callee_object : reader->object,
                                      reader->callee_file ? reader->callee_file : reader->file,
                                      take_name(reader, &reader->names, value));
    } else if (str_is(key, "calls")) {
        reader->next_numbers = CALL_COST;
        reader->callee_object = reader->callee_file = 0;
    } else if (str_is(key, "jfi") || str_is(key, "jfn")) {
        take_name(reader, str_is(key, "jfi") ? &reader->files : &reader->names, value);
    } else {
        return str_is(key, "jump") || str_is(key, "jcnd") || str_is(key, "rec") || str_is(key, "frfn");
    }
    return true;
}

static bool read_costs(struct callgrind_reader *reader, struct str line) {
    bool is_call = reader->next_numbers == CALL_COST;
    reader->next_numbers = OWN_COST;
    if (reader->function == NO_FUNCTION || (is_call && reader->callee == NO_FUNCTION))
        return false;
    for (size_t i = 0; i < reader->position_count && line.length; i++)
        str_take_word(&line);
    uint64_t costs[MOST_EVENTS] = {0};
    for (size_t i = 0; i < reader->columns.count && line.length; i++) {
        struct str word = str_take_word(&line);
        // Xdebug writes freed memory as a negative cost.
        if (!parse_number(word, &costs[i]) && !str_is(word, ".") && !str_starts_with(word, "-"))
            return false;
    }
    for (size_t i = 0; i < reader->columns.count; i++) {
        struct event_costs *event = &reader->events.items[reader->columns.items[i]];
        vector_resize(&event->self, reader->frames.count);
        if (is_call)
            call_graph_edge(&event->calls, reader->function, reader->callee)->total += costs[i];
        else
            event->self.items[reader->function] += costs[i];
    }
    reader->read_total += is_call ? 0 : costs[0];
    return true;
}

static bool read_line(struct callgrind_reader *reader, struct str line) {
    if (!line.length || line.data[0] == '#')
        return true;
    if (is_digit(line.data[0]) || line.data[0] == '+' || line.data[0] == '-' || line.data[0] == '*')
        return read_costs(reader, line);
    size_t length = 0;
    while (length < line.length && line.data[length] >= 'a' && line.data[length] <= 'z')
        length++;
    struct str value = str_skip(line, length);
    if (str_take_prefix(&value, "="))
        return read_context(reader, str_head(line, length), str_trim(value));
    if (!str_take_prefix(&value, ":"))
        return false;
    read_header(reader, str_head(line, length), str_trim(value));
    return true;
}

static void free_reader(struct callgrind_reader *reader) {
    VECTOR_FOR_EACH(event, &reader->events) {
        vector_free(&event->self);
        call_graph_free(&event->calls);
    }
    vector_free(&reader->events);
    vector_free(&reader->columns);
    vector_free(&reader->frames);
    map_free(&reader->objects);
    map_free(&reader->files);
    map_free(&reader->names);
    map_free(&reader->function_ids);
}

static struct error *callgrind_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    CLEANUP(free_reader)
    struct callgrind_reader reader = {profile, .position_count = 1, .function = NO_FUNCTION, .callee = NO_FUNCTION};
    for (struct str line; input_next_line(input, &line);) {
        if (!(input->line_is_unended && input->ended_early) && !read_line(&reader, str_trim(line)))
            input_reject_line(input);
    }
    if (!reader.events.count || !reader.frames.count)
        return error_new("there are no samples: it has no %s", reader.events.count ? "functions" : "events: line");
    if (reader.next_numbers == CALL_COST || (reader.has_summary && reader.read_total < reader.stated_total * 0.999L))
        input_warn(input, "the file seems cut at line %" PRIu64 "; the functions after that are missing",
                   input->line_number);
    VECTOR_FOR_EACH(event, &reader.events) {
        vector_resize(&event->self, reader.frames.count);
        call_graph_estimate_stacks(&event->calls, &reader.frames, event->self.items, event->kind, profile);
    }
    return NULL;
}

static enum confidence callgrind_detect(struct str head) {
    enum {
        MOST_LINES = 100
    };
    bool has_events = false;
    for (size_t lines = 0; head.length && lines < MOST_LINES; lines++) {
        struct str line = str_trim(text_take_line(&head));
        if (str_is(line, "# callgrind format") || (has_events && str_starts_with(line, "fn=")))
            return DETECT_CERTAIN;
        has_events |= str_starts_with(line, "events:");
    }
    return has_events ? DETECT_MAYBE : DETECT_NO;
}

const struct format format_callgrind = {
    .name = "callgrind",
    .description = "callgrind, Xdebug and KCachegrind",
    .extension = ".callgrind",
    .detect = callgrind_detect,
    .read = callgrind_read,
    .write = callgrind_write,
};

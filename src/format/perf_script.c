// Reads the text of `perf script`: tells its lines apart, and where each record starts and ends.
#include <inttypes.h>

#include "base/limits.h"
#include "format/perf_detect.h"
#include "format/perf_frames.h"
#include "format/perf_samples.h"

enum record_state {
    BETWEEN_RECORDS,
    UNCONFIRMED, // after a line that is a header only if rows follow it
    AFTER_HEADER,
    IN_CHAIN,
    IN_SIDE_RECORD, // such as PERF_RECORD_MMAP, which is no sample
};

struct perf_reader {
    struct input *input;
    struct perf_samples samples;
    enum record_state state;
    struct buffer unconfirmed;
    uint64_t unconfirmed_number;
    struct perf_header usual_header; // the last one that had nothing after its event, which lies in `usual_ending`
    struct buffer usual_ending;
    bool is_usual_event; // the last sample had that header's event
    bool is_in_banner;   // between the two "# ========" lines, where a command line may run over several lines
    uint64_t records, records_without_chain;
    bool has_bare_headers;
    bool has_headers, rows_have_modules, last_row_has_module;
};

static void open_record(struct perf_reader *reader, const struct perf_header *header) {
    struct str rest = str_trim(header->rest);
    reader->has_headers |= header->task.length || header->has_time || header->event.length;
    if (str_starts_with(header->event, "PERF_RECORD_") || (rest.length && str_starts_with(rest, "PERF_RECORD_"))) {
        uint64_t lost = 0;
        if (str_starts_with(rest, "PERF_RECORD_LOST") && str_to_u64(str_take_last_word(&rest), &lost))
            reader->samples.profile->lost += lost;
        reader->state = IN_SIDE_RECORD;
        return;
    }
    perf_samples_open(&reader->samples, header);
    reader->is_usual_event = false;
    if (rest.length)
        perf_samples_add_row(&reader->samples, perf_row_within(header->rest));
    reader->state = AFTER_HEADER;
}

static void close_record(struct perf_reader *reader) {
    if (reader->state == UNCONFIRMED && reader->input->bad_lines++ == 0)
        reader->input->first_bad_line = reader->unconfirmed_number;
    if (reader->state == AFTER_HEADER || reader->state == IN_CHAIN) {
        perf_samples_close(&reader->samples);
        reader->records++;
        reader->records_without_chain += reader->state == AFTER_HEADER;
    }
    reader->state = BETWEEN_RECORDS;
}

// Opens the record that a row belongs to if it is not yet open. False when the row has lost its header.
static bool prepare_for_rows(struct perf_reader *reader) {
    struct perf_header header = {0};
    if (reader->state == UNCONFIRMED) {
        perf_parse_untimed_header(buffer_str(&reader->unconfirmed), &header);
        // Where headers have times, a line without one is a damaged header.
        if (reader->records && reader->samples.sample.time != NO_TIME)
            close_record(reader);
        else
            open_record(reader, &header);
    } else if (reader->state == BETWEEN_RECORDS && !reader->has_headers) {
        open_record(reader, &header);
    }
    return reader->state == AFTER_HEADER || reader->state == IN_CHAIN;
}

static void read_row(struct perf_reader *reader, struct str line) {
    if (!prepare_for_rows(reader)) {
        if (reader->state != IN_SIDE_RECORD)
            input_reject_line(reader->input);
        return;
    }
    // What looked like a frame on the header's line was a data address.
    if (reader->state == AFTER_HEADER)
        reader->samples.frames.count = 0;
    reader->state = IN_CHAIN;
    reader->rows_have_modules |= reader->last_row_has_module;
    reader->last_row_has_module = str_ends_with(str_trim(line), ")");
    perf_samples_add_row(&reader->samples, line);
}

static bool is_row(const struct perf_reader *reader, struct str line) {
    struct perf_row row;
    if (!perf_parse_row(line, &row))
        return false;
    if (line.data[0] == '\t' || reader->state == IN_CHAIN)
        return is_space(line.data[0]) || row.module.length;
    // An editor or a mail program may have turned the tab into spaces, or dropped it.
    bool awaits_chain =
        reader->state == UNCONFIRMED || (reader->state == AFTER_HEADER && !reader->samples.frames.count);
    return awaits_chain && !str_ends_with(row.symbol, ":") && (is_space(line.data[0]) || row.module.length);
}

// What -F srcline, srccode, iregs, insn and the like add under a frame or a record.
static bool is_detail(const struct perf_reader *reader, struct str line) {
    bool follows_frame = (reader->state == IN_CHAIN || reader->state == AFTER_HEADER) && reader->samples.frames.count;
    struct str text = str_trim(line);
    if (text.data[0] == '|' || str_starts_with(text, "ABI:") || str_starts_with(text, "ilen:") ||
        str_starts_with(text, "insn:"))
        return true;
    return follows_frame && is_space(line.data[0]) && !perf_row_within(line).length &&
           (str_contains(text, ":") || str_ends_with(text, "]") || str_starts_with(text, "0x"));
}

static void read_untimed_line(struct perf_reader *reader, struct str line) {
    struct perf_header header;
    perf_parse_untimed_header(line, &header);
    bool file_has_times = (reader->records || reader->state >= AFTER_HEADER) && reader->samples.sample.time != NO_TIME;
    bool is_surely_header = perf_row_within(header.rest).length ||
                            (header.event.length && perf_parse_task(&header).tid.length && reader->records);
    if (file_has_times && reader->state != BETWEEN_RECORDS) {
        input_reject_line(reader->input);
        return;
    }
    close_record(reader);
    if (is_surely_header && !file_has_times) {
        open_record(reader, &header);
        return;
    }
    reader->state = UNCONFIRMED;
    reader->unconfirmed.length = 0;
    buffer_add_str(&reader->unconfirmed, line);
    reader->unconfirmed_number = reader->input->line_number;
}

static void remember_header(struct perf_reader *reader, struct str line, const struct perf_header *header) {
    if (!header->event.length || str_trim(header->rest).length || reader->state != AFTER_HEADER)
        return;
    const char *start = header->event.data;
    while (is_space(start[-1]))
        start--;
    struct str ending = str_between(start, line.data + line.length);
    reader->usual_ending.length = 0;
    buffer_add_str(&reader->usual_ending, ending);
    reader->usual_header = *header;
    reader->usual_header.event.data = reader->usual_ending.data + (header->event.data - ending.data);
    reader->usual_header.rest = STR("");
    reader->is_usual_event = true;
}

// Most headers differ from the one before only in their task, time and period.
static bool read_usual_header(struct perf_reader *reader, struct str line) {
    if (reader->state != BETWEEN_RECORDS || reader->is_in_banner || !reader->is_usual_event ||
        !perf_parse_header_like(line, buffer_str(&reader->usual_ending), &reader->usual_header))
        return false;
    perf_samples_open_alike(&reader->samples, &reader->usual_header);
    reader->state = AFTER_HEADER;
    return true;
}

static void read_line(struct perf_reader *reader, struct str line) {
    struct perf_header header;
    if (str_starts_with(line, "# ========") || (reader->is_in_banner && str_is(str_trim(line), "#")))
        reader->is_in_banner = !reader->is_in_banner;
    // A banner that never closes ends at the first sample.
    if (reader->is_in_banner && !str_starts_with(line, "#") && perf_parse_timed_header(line, &header))
        reader->is_in_banner = !header.event.length;
    if (reader->is_in_banner)
        return;
    if (!line.length || (is_space(line.data[0]) && !str_trim(line).length)) {
        close_record(reader);
    } else if (line.data[0] != '\t' && perf_parse_timed_header(line, &header) &&
               (header.event.length || !str_starts_with(line, "# "))) {
        close_record(reader);
        open_record(reader, &header);
        remember_header(reader, line, &header);
    } else if (reader->has_bare_headers && perf_is_bare_header(line)) {
        close_record(reader);
        perf_parse_untimed_header(line, &header);
        open_record(reader, &header);
    } else if (line.data[0] == '#' || str_starts_with(line, "PERF_RECORD_")) {
        return;
    } else if (is_row(reader, line)) {
        read_row(reader, line);
    } else if (is_detail(reader, line)) {
        u32_vector *frames = &reader->samples.frames;
        if (frames->count && str_starts_with(line, "  "))
            vector_last(frames) = perf_frame_with_source(reader->samples.profile, vector_last(frames), line);
    } else {
        read_untimed_line(reader, line);
    }
}

// The usual record: tabbed rows and then a blank line.
static bool take_whole_chain(struct perf_reader *reader, struct str *lines) {
    if (lines->data[0] != '\t' || reader->is_in_banner || reader->state == IN_CHAIN || !prepare_for_rows(reader))
        return false;
    const struct scanner *scanner = reader->samples.chains.scanner;
    size_t length = scanner->end_of_tabbed_lines(*lines);
    if (length == STR_NOT_FOUND && input_extend_lines(reader->input, lines))
        length = scanner->end_of_tabbed_lines(*lines);
    if (length == STR_NOT_FOUND || (lines->data[length] != '\n' && lines->data[length] != '\r'))
        return false;
    size_t line_count = perf_samples_close_with_chain(&reader->samples, str_head(*lines, length));
    if (!line_count)
        return false;
    reader->rows_have_modules |= lines->data[length - 2] == ')';
    bool takes_blank_line = lines->data[length] == '\n';
    reader->input->line_number += line_count + takes_blank_line;
    reader->records++;
    reader->state = BETWEEN_RECORDS;
    *lines = str_skip(*lines, length + takes_blank_line);
    return true;
}

static bool last_row_is_cut(const struct perf_reader *reader, struct str line) {
    struct perf_row row;
    // With no row before it to show otherwise, the layout is taken to be the usual one.
    bool is_first_row = !reader->records && reader->samples.frames.count == 1;
    if (reader->rows_have_modules || is_first_row)
        return !perf_parse_row(line, &row) || !row.module.length;
    return !str_trim(line).length;
}

// The last record may only lack its blank line, or it may have lost its callers.
static bool last_record_is_cut(const struct perf_reader *reader, struct str unended_line) {
    const struct input *input = reader->input;
    if (reader->state == IN_CHAIN) {
        return input->ended_early || (input->line_is_unended && last_row_is_cut(reader, unended_line)) ||
               perf_samples_lacks_root(&reader->samples);
    }
    if (reader->state == AFTER_HEADER && reader->samples.frames.count)
        return input->line_is_unended &&
               (input->ended_early || (reader->samples.profile->frames.count > 2 && !str_ends_with(unended_line, ")")));
    if (reader->state == AFTER_HEADER)
        return input->line_is_unended || (reader->records && !reader->records_without_chain);
    return reader->state == UNCONFIRMED && input->line_is_unended;
}

static struct error *read_lines(struct perf_reader *reader) {
    struct input *input = reader->input;
    AUTO_BUFFER struct buffer unended_line = {0};
    for (struct str lines; (lines = input_next_lines(input)).length;) {
        while (lines.length) {
            if (take_whole_chain(reader, &lines))
                continue;
            struct str line = input_take_line(input, &lines);
            if (input->line_is_unended)
                buffer_add_str(&unended_line, line);
            // Blanks with no line feed are the start of a row, and not the end of a record.
            if ((!input->line_is_unended || str_trim(line).length) && !read_usual_header(reader, line))
                read_line(reader, line);
        }
        if (reader->samples.frames.count > LIMIT_STACK_DEPTH)
            return error_limit("line %" PRIu64 ": a stack's depth is past the limit of %d frames", input->line_number,
                               LIMIT_STACK_DEPTH);
    }
    bool is_cut = last_record_is_cut(reader, buffer_str(&unended_line));
    if (is_cut && !reader->records)
        return error_new("the file is cut at line %" PRIu64 ", before its first whole sample", input->line_number);
    if (is_cut)
        input_warn(input,
                   "the file is cut at line %" PRIu64 "; left out the last record and read the %" PRIu64 " before it",
                   input->line_number, reader->records);
    else
        close_record(reader);
    return reader->records
               ? NULL
               : error_new("perf's output holds no samples; record for longer, or check perf's own messages");
}

static struct error *perf_script_read(struct input *input, const struct read_options *options,
                                      struct profile *profile) {
    struct perf_reader reader = {input, perf_samples_for(profile, options->perf)};
    reader.has_bare_headers = perf_has_bare_headers(str_head(input_peek(input, DETECT_BYTES), DETECT_BYTES));
    struct error *error = read_lines(&reader);
    perf_samples_free(&reader.samples);
    buffer_free(&reader.unconfirmed);
    buffer_free(&reader.usual_ending);
    return error;
}

const struct format format_perf_script = {
    .name = "perf",
    .description = "the text of `perf script`",
    .detect = perf_script_detect,
    .read = perf_script_read,
};

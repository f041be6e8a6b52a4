#include "format/format.h"

#include <inttypes.h>
#include <strings.h>

#include "base/terminal.h"

extern const struct format format_wick;
extern const struct format format_jfr;
extern const struct format format_perf_data;
extern const struct format format_pstats;
extern const struct format format_cpuprofile;
extern const struct format format_heapprofile;
extern const struct format format_chrome_trace;
extern const struct format format_speedscope;
extern const struct format format_v8_log;
extern const struct format format_callgrind;
extern const struct format format_austin;
extern const struct format format_jstack;
extern const struct format format_perf_script;
extern const struct format format_bpftrace;
extern const struct format format_dtrace;
extern const struct format format_folded;
extern const struct format format_pprof;
extern const struct format format_dot;

const struct format *const formats[] = {
    &format_wick,        &format_jfr,          &format_perf_data,  &format_pstats, &format_cpuprofile,
    &format_heapprofile, &format_chrome_trace, &format_speedscope, &format_v8_log, &format_callgrind,
    &format_austin,      &format_jstack,       &format_bpftrace,   &format_dtrace, &format_perf_script,
    &format_folded,      &format_pprof,        &format_dot,        NULL,
};

const struct format *format_named(const char *name) {
    for (const struct format *const *row = formats; *row; row++) {
        if (strcasecmp((*row)->name, name) == 0)
            return *row;
    }
    return NULL;
}

const struct format *format_for_output(const char *path) {
    for (const struct format *const *row = formats; *row; row++) {
        if ((*row)->write && str_ends_with(str_from(path), (*row)->extension))
            return *row;
    }
    return NULL;
}

const struct format *format_detect(struct input *input) {
    struct str head = str_head(input_peek(input, DETECT_BYTES), DETECT_BYTES);
    const struct format *best = NULL;
    enum confidence highest = DETECT_NO;
    for (const struct format *const *row = formats; *row; row++) {
        enum confidence confidence = (*row)->detect && highest < DETECT_CERTAIN ? (*row)->detect(head) : DETECT_NO;
        if (confidence > highest) {
            best = *row;
            highest = confidence;
        }
    }
    return best;
}

static struct error *refuse(struct input *input) {
    struct str head = input_peek(input, DETECT_BYTES);
    if (input->error)
        return TAKE(input->error);
    if (input->ended_early)
        return error_new("the compressed data is cut before its first whole record");
    if (!str_trim(head).length)
        return error_new("it is empty");
    return error_new("unknown format: this is not a profile that wick reads; `wick help formats` lists them");
}

static void report_losses(const struct format *format, struct input *input) {
    if (input->bad_lines == 1)
        input_warn(input, "skipped 1 unreadable line, line %" PRIu64, input->first_bad_line);
    else if (input->bad_lines)
        input_warn(input, "skipped %" PRIu64 " unreadable lines, the first at line %" PRIu64, input->bad_lines,
                   input->first_bad_line);
    if (input->ended_early && !input->warning_count)
        input_warn(input, "the compressed data is cut short; read the whole records before the cut");
    // The lines of the other formats end in a count. The file may as well be whole, so this is not held against it.
    bool shows_a_cut = format == &format_perf_script || format == &format_jstack || format == &format_callgrind;
    if (input->line_is_unended && input->line_number > 1 && !shows_a_cut && !input->warning_count && !input->is_quiet)
        log_message("%s: line %" PRIu64 " has no line break; if the file is cut there, its last count is too small",
                    input->name, input->line_number);
}

static struct error *read_unnamed(const struct format *format, struct input *input, const struct read_options *options,
                                  struct profile *profile) {
    if (!format)
        format = format_detect(input);
    if (!format)
        return refuse(input);
    if (!format->read)
        return error_new("wick writes %s but does not read it", format->name);
    struct error *error = format->read(input, options, profile);
    TRY(error_first(TAKE(input->error), error));
    report_losses(format, input);
    profile_set_metadata(profile, "format", format->name);
    return NULL;
}

struct error *format_read(const struct format *format, struct input *input, const struct read_options *options,
                          struct profile *profile) {
    struct error *error = read_unnamed(format, input, options, profile);
    return error_wrap(error ? error : profile_validate(profile), "%s", input->name);
}

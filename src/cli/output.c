#include "cli/output.h"

#include "base/file.h"
#include "render/html.h"

static struct error *write_page(const struct profile *profile, const struct write_options *options,
                                struct buffer *out) {
    return html_write_page(profile,
                           &(struct html_options){options->measure, options->keep_lines, .title = options->title}, out);
}

static const struct format format_html = {"html", "an interactive page", ".html", KEEP_ALL, .write = write_page};

struct buffer standard_output(void) {
    return buffer_streaming_to(STDOUT_FILENO);
}

struct error *standard_output_close(struct buffer *out) {
    struct error *error = error_wrap(buffer_flush(out), "standard output");
    buffer_free(out);
    return error;
}

struct error *output_format(const char *path, const char *format_name, const struct format **format) {
    *format = format_name ? format_named(format_name) : format_for_output(path);
    if (format_name ? strcmp(format_name, "html") == 0 : str_ends_with(str_from(path), ".html"))
        *format = &format_html;
    return *format && (*format)->write ? NULL : error_usage("unknown format");
}

struct error *output_write(const char *path, const struct format *format, const struct profile *profile,
                           const struct write_options *options) {
    struct output_file file;
    TRY(output_file_open(&file, path, 0666));
    return output_file_close(&file, format->write(profile, options, &file.out));
}

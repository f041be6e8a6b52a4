#include "cli/output.h"

#include "base/file.h"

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
    return *format && (*format)->write ? NULL : error_usage("unknown format");
}

struct error *output_write(const char *path, const struct format *format, const struct profile *profile,
                           const struct write_options *options) {
    struct output_file file;
    TRY(output_file_open(&file, path, 0666));
    return output_file_close(&file, format->write(profile, options, &file.out));
}

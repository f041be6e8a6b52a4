#include "cli/output.h"

#include "base/file.h"
#include "render/html.h"
#include "render/svg.h"

struct buffer standard_output(void) {
    return buffer_streaming_to(STDOUT_FILENO);
}

struct error *standard_output_close(struct buffer *out) {
    struct error *error = error_wrap(buffer_flush(out), "standard output");
    buffer_free(out);
    return error;
}

static struct error *write_page(const struct profile *profile, const struct write_options *options,
                                struct buffer *out) {
    struct html_options html = {options->measure, options->keep_lines, .is_partial = options->is_partial,
                                .title = options->title};
    return html_write_page(profile, &html, out);
}

static struct error *write_svg(const struct profile *profile, const struct write_options *options, struct buffer *out) {
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_build(&tree, profile, options->measure, options->keep_lines);
    call_tree_sort(&tree);
    return svg_write(&tree, &(struct svg_options){.title = options->title, .least_pixels = SVG_DEFAULT_LEAST_PIXELS},
                     out);
}

static const struct format format_html = {"html", "the interactive page", ".html", KEEP_ALL, .write = write_page};
static const struct format format_svg = {"svg", "a standalone flame graph", ".svg", .write = write_svg};

static struct error *unknown_format(const char *path, const char *name) {
    AUTO_BUFFER struct buffer known = {0};
    buffer_add(&known, name ? "html, svg" : ".html, .svg");
    for (const struct format *const *row = formats; *row; row++) {
        if ((*row)->write)
            buffer_printf(&known, ", %s", name ? (*row)->name : (*row)->extension);
    }
    if (name)
        return error_usage("wick writes no format '%s'; choose from %s", name, buffer_text(&known));
    return error_usage("%s: the extension names no format that wick writes; use one of %s", path, buffer_text(&known));
}

struct error *output_format(const char *path, const char *format_name, const struct format **format) {
    static const struct format *const pictures[] = {&format_html, &format_svg};
    *format = format_name ? format_named(format_name) : format_for_output(path);
    for (size_t i = 0; i < ARRAY_SIZE(pictures); i++) {
        if (format_name ? strcmp(format_name, pictures[i]->name) == 0
                        : str_ends_with(str_from(path), pictures[i]->extension))
            *format = pictures[i];
    }
    return *format && (*format)->write ? NULL : unknown_format(path, format_name);
}

struct error *output_write(const char *path, const struct format *format, const struct profile *profile,
                           const struct write_options *options) {
    struct output_file file;
    TRY(output_file_open(&file, path, 0666));
    return output_file_close(&file, format->write(profile, options, &file.out));
}

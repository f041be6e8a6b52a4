#include "base/terminal.h"
#include "base/utf8.h"
#include "codec/json_writer.h"
#include "render/answers.h"

enum {
    INDENT = 8,
    WIDEST_TEXT = 110,
};

// Breaks lines between words, on a terminal only: a pipe's reader would rather have whole sentences.
static void add_paragraph(struct buffer *out, const char *text, size_t width) {
    AUTO_BUFFER struct buffer escaped = {0};
    terminal_escape(&escaped, str_from(text));
    buffer_printf(out, "%*s", INDENT, "");
    size_t column = INDENT;
    for (struct str rest = buffer_str(&escaped); rest.length;) {
        struct str word = str_take_until(&rest, ' ');
        size_t length = utf8_count(word);
        if (column > INDENT && width && column + 1 + length > MIN(width, WIDEST_TEXT)) {
            buffer_printf(out, "\n%*s", INDENT, "");
            column = INDENT;
        } else if (column > INDENT) {
            buffer_add_char(out, ' ');
            column++;
        }
        buffer_add_str(out, word);
        column += length;
    }
    buffer_add_char(out, '\n');
}

void findings_write_text(const finding_vector *findings, struct text_style style, struct buffer *out) {
    VECTOR_FOR_EACH(finding, findings) {
        buffer_add(out, finding == findings->items ? "" : "\n");
        buffer_add(out, style.in_color ? "\x1b[1m" : "");
        if (finding->share > 0)
            buffer_printf(out, "%5.1f%%  ", 100 * finding->share);
        else
            buffer_printf(out, "%*s", INDENT, "");
        terminal_escape_fitted(out, str_from(finding->title), style.width > INDENT ? style.width - INDENT : SIZE_MAX);
        buffer_add(out, style.in_color ? "\x1b[0m\n" : "\n");
        add_paragraph(out, finding->text, style.width);
        add_paragraph(out, finding->remedy, style.width);
    }
}

void findings_write_json(const finding_vector *findings, const struct profile *profile, struct buffer *out) {
    struct json_writer json = {out};
    json_begin_object(&json);
    json_begin_array(json_key(&json, "findings"));
    VECTOR_FOR_EACH(finding, findings) {
        json_begin_object(&json);
        json_text(json_key(&json, "id"), finding->id);
        json_text(json_key(&json, "frame"), finding->frame_name ? finding->frame_name : "");
        json_number(json_key(&json, "share"), finding->share);
        json_text(json_key(&json, "text"), finding->text);
        json_text(json_key(&json, "title"), finding->title);
        json_text(json_key(&json, "remedy"), finding->remedy);
        json_text(json_key(&json, "event"), measure_name(profile, (struct measure){finding->kind}));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    json_end_line(&json);
}

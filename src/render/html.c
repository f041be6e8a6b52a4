#include "render/html.h"

#include "base/embedded.h"
#include "codec/markup.h"

static void add_base64(struct buffer *out, struct str bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.length; at += 3) {
        size_t count = MIN(3, bytes.length - at);
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < count ? (uint8_t)bytes.data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(out, (char)(i <= count ? digits[group >> (18 - 6 * i) & 63] : '='));
    }
}

// The policy makes the browser itself refuse any request beyond `connections`.
static void add_head(struct buffer *out, const char *title, const char *connections) {
    buffer_printf(out,
                  "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src %s\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>",
                  connections);
    markup_escape(out, str_from(title));
    buffer_add(out, "</title>\n<style>");
    buffer_add_str(out, EMBEDDED_FILE(viewer_css));
    buffer_add(out, "</style>\n</head>\n<body>\n<noscript>This flame graph needs JavaScript.</noscript>\n");
}

static void add_tail(struct buffer *out) {
    buffer_add(out, "<script>");
    buffer_add_str(out, EMBEDDED_FILE(viewer_js));
    buffer_add(out, "</script>\n</body>\n</html>\n");
}

struct error *html_write_page(const struct profile *profile, const struct html_options *options, struct buffer *out) {
    AUTO_BUFFER struct buffer payload = {0};
    TRY(html_write_payload(profile, options, &payload));
    add_head(out, options->title ? options->title : "wick", "'none'");
    buffer_add(out, "<script id=\"payload\" type=\"application/octet-stream\">");
    add_base64(out, buffer_str(&payload));
    buffer_add(out, "</script>\n");
    add_tail(out);
    return NULL;
}

void html_write_server_page(struct buffer *out) {
    add_head(out, "wick", "'self'");
    add_tail(out);
}

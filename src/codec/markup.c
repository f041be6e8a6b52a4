#include "codec/markup.h"

#include "base/utf8.h"

void markup_escape(struct buffer *out, struct str text) {
    static const char *const entities[0x80] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
    };
    while (text.length) {
        size_t plain = 0;
        while (plain < text.length && (uint8_t)(text.data[plain] - ' ') < 0x7f - ' ' &&
               !entities[(uint8_t)text.data[plain]])
            plain++;
        buffer_add_bytes(out, text.data, plain);
        text = str_skip(text, plain);
        if (!text.length)
            break;
        uint32_t character = utf8_take(&text);
        if (is_control_character(character) || character == 0xfffe || character == 0xffff)
            utf8_encode(out, 0xfffd);
        else if (character >= ARRAY_SIZE(entities))
            utf8_encode(out, character);
        else if (entities[character])
            buffer_add(out, entities[character]);
        else
            buffer_add_char(out, (char)character);
    }
}

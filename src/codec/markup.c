#include "codec/markup.h"

#include "base/utf8.h"

static uint64_t bytes_equal_to(uint64_t bytes, char wanted) {
    uint64_t others = bytes ^ EACH_BYTE((uint8_t)wanted);
    return (others - EACH_BYTE(1)) & ~others;
}

// Whether eight bytes are all printable ASCII that needs no entity. Setting a bit makes & into ' and < into >.
static bool are_plain(uint64_t bytes) {
    uint64_t unprintable = bytes | (bytes - EACH_BYTE(' ')) | (bytes + EACH_BYTE(1));
    uint64_t special = bytes_equal_to(bytes | EACH_BYTE(1), '\'') | bytes_equal_to(bytes | EACH_BYTE(2), '>') |
                       bytes_equal_to(bytes, '"');
    return !((unprintable | special) & EACH_BYTE(0x80));
}

void markup_escape(struct buffer *out, struct str text) {
    static const char *const entities[0x80] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
    };
    while (text.length) {
        size_t plain = 0;
        while (plain + sizeof(uint64_t) <= text.length && are_plain(load_u64(text.data + plain)))
            plain += sizeof(uint64_t);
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

#include "codec/file_url.h"

#include <ctype.h>

struct str file_url_to_path(struct str text, struct buffer *scratch) {
    if (!str_starts_with(text, "file:///"))
        return text;
    scratch->length = 0;
    for (struct str rest = str_skip(text, strlen("file://")); rest.length;) {
        uint64_t byte = 0;
        bool is_escape = rest.data[0] == '%' && rest.length >= 3 && isxdigit((unsigned char)rest.data[2]) &&
                         str_hex_to_u64(str_head(str_skip(rest, 1), 2), &byte) && byte != 0;
        buffer_add_char(scratch, (char)(is_escape ? byte : (uint8_t)rest.data[0]));
        rest = str_skip(rest, is_escape ? 3 : 1);
    }
    return buffer_str(scratch);
}

#include "net/token.h"

#include <ctype.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    LONGEST_TOKEN = 8192,
    BASE64_BITS = 6
};

struct error *token_load(const char *path, const char *variable, char **token) {
    *token = NULL;
    AUTO_BUFFER struct buffer text = {0};
    if (path)
        TRY(error_wrap(read_file(path, LONGEST_TOKEN, &text), "cannot read the token"));
    else
        buffer_add_str(&text, str_from(getenv(variable)));
    struct str trimmed = buffer_str(&text);
    str_take_prefix(&trimmed, "\xef\xbb\xbf");
    trimmed = str_trim(trimmed);
    if (!trimmed.length)
        return path ? error_new("the token file %s is empty", path) : NULL;
    for (size_t i = 0; i < trimmed.length; i++)
        if (!isgraph((unsigned char)trimmed.data[i]))
            return error_new("the token in %s must be one word of printable ASCII", path ? path : variable);
    *token = str_copy(trimmed);
    return NULL;
}

static bool same_secret(struct str offered, struct str secret) {
    volatile size_t difference = offered.length ^ secret.length;
    for (size_t i = 0; i < offered.length; i++)
        difference |= (unsigned char)(offered.data[i] ^ secret.data[i % secret.length]);
    return difference == 0;
}

// Stops at the padding, or at anything else that is not base64.
static void decode_base64(struct str text, struct buffer *out) {
    const struct str alphabet = STR("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < text.length; i++) {
        size_t digit = str_find_char(alphabet, text.data[i]);
        if (digit == STR_NOT_FOUND)
            return;
        bits = bits << BASE64_BITS | (uint32_t)digit;
        bit_count += BASE64_BITS;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_add_char(out, (char)(bits >> bit_count));
        }
    }
}

bool token_is_presented(const char *authorization, const char *token) {
    struct str rest = str_from(authorization);
    AUTO_FREE char *scheme = str_copy(str_take_word(&rest));
    if (strcasecmp(scheme, "Bearer") == 0)
        return same_secret(str_trim(rest), str_from(token));
    if (strcasecmp(scheme, "Basic") != 0)
        return false;
    AUTO_BUFFER struct buffer credentials = {0};
    decode_base64(str_trim(rest), &credentials);
    struct str password = buffer_str(&credentials);
    str_take_until(&password, ':');
    // wick's own client sends a token that holds a colon as user and password.
    return same_secret(password, str_from(token)) || same_secret(buffer_str(&credentials), str_from(token));
}

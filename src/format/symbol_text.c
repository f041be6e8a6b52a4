#include "format/symbol_text.h"

#include "base/utf8.h"

struct str symbol_without_offset(struct str symbol) {
    size_t plus = str_find_last_char(symbol, '+');
    if (plus == STR_NOT_FOUND || plus == 0)
        return symbol;
    struct str rest = str_skip(symbol, plus + 1);
    // SystemTap adds the function's size: "+0x1c/0x40".
    struct str offset = str_take_until(&rest, '/');
    uint64_t number = 0;
    bool is_offset = str_starts_with(offset, "0x") ? str_hex_to_u64(offset, &number) : str_to_u64(offset, &number);
    return is_offset && (!rest.length || str_starts_with(rest, "0x")) ? str_head(symbol, plus) : symbol;
}

// The length of the group that `text` starts with, or 0 if it never closes.
static size_t group_length(struct str text) {
    size_t depth = 0;
    for (size_t i = 0; i < text.length; i++) {
        depth += text.data[i] == '(';
        if (text.data[i] == ')' && --depth == 0)
            return i + 1;
    }
    return 0;
}

// The length of "operator" with its sign, if `text` starts with that, and otherwise 0.
static size_t operator_length(struct str text) {
    struct str rest = text;
    if (!str_take_prefix(&rest, "operator"))
        return 0;
    if (!str_take_prefix(&rest, "()")) {
        for (size_t signs = 0; signs < 3 && rest.length && strchr("<>-=*", rest.data[0]); signs++)
            rest = str_skip(rest, 1);
    }
    return text.length - rest.length;
}

// Whether the text after a group in parentheses shows that the group is no parameter list, as in a path or in
// "decltype(auto) f".
static bool continues_name(struct str after) {
    static const char *const qualifiers[] = {" const", " volatile", " noexcept", " &", " [", " ("};
    for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++) {
        if (str_starts_with(after, qualifiers[i]))
            return false;
    }
    return str_starts_with(after, " ") || str_starts_with(after, "/");
}

void symbol_add_without_parameters(struct buffer *out, struct str symbol) {
    if (str_find_char(symbol, '(') == STR_NOT_FOUND) {
        buffer_add_str(out, symbol);
        return;
    }
    size_t depth = 0;
    for (struct str rest = symbol; rest.length;) {
        char next = rest.data[0];
        size_t kept = next == 'o' ? MAX(operator_length(rest), 1) : 1;
        if (next == '<' || next == '{') {
            depth++;
        } else if ((next == '>' || next == '}') && depth) {
            depth--;
        } else if (next == '(' && !depth) {
            kept = group_length(rest);
            struct str after = str_skip(rest, kept);
            char previous = rest.data == symbol.data ? ':' : rest.data[-1];
            bool is_part_of_name =
                previous == ':' || previous == '.' || (previous == ' ' && after.length) || continues_name(after);
            str_take_prefix(&after, " const");
            if (kept && !is_part_of_name && str_starts_with(after, "::")) {
                // A lambda or local class inside the function.
                rest = after;
                continue;
            }
            if (rest.data == symbol.data && !kept)
                kept = rest.length;
            if (!kept || !is_part_of_name)
                return;
        }
        buffer_add_bytes(out, rest.data, kept);
        rest = str_skip(rest, kept);
    }
}

static bool take_rust_escape(struct str *rest, struct buffer *out) {
    static const char *const escapes[][2] = {
        {"..", "::"},  {"$LT$", "<"}, {"$GT$", ">"}, {"$LP$", "("}, {"$RP$", ")"},
        {"$RF$", "&"}, {"$BP$", "*"}, {"$SP$", "@"}, {"$C$", ","},
    };
    for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
        if (str_take_prefix(rest, escapes[i][0])) {
            buffer_add(out, escapes[i][1]);
            return true;
        }
    }
    uint64_t code_point = 0;
    struct str digits = str_head(str_skip(*rest, 2), 7);
    digits = str_head(digits, str_find_char(digits, '$'));
    if (!str_starts_with(*rest, "$u") || !str_hex_to_u64(digits, &code_point))
        return false;
    utf8_encode(out, (uint32_t)code_point);
    *rest = str_skip(*rest, digits.length + 3);
    return true;
}

void symbol_add_rust_unescaped(struct buffer *out, struct str symbol) {
    const size_t hash_length = strlen("::h0123456789abcdef");
    struct str hash = str_skip(symbol, symbol.length - MIN(symbol.length, hash_length));
    uint64_t number = 0;
    if (symbol.length <= hash_length || !str_take_prefix(&hash, "::h") || !str_hex_to_u64(hash, &number)) {
        buffer_add_str(out, symbol);
        return;
    }
    for (struct str rest = str_head(symbol, symbol.length - hash_length); rest.length;) {
        bool starts_path = rest.data == symbol.data || rest.data[-1] == '`';
        if (starts_path && str_starts_with(rest, "_$"))
            rest = str_skip(rest, 1);
        if (take_rust_escape(&rest, out))
            continue;
        buffer_add_char(out, rest.data[0]);
        rest = str_skip(rest, 1);
    }
}

bool module_is_kernel(struct str module) {
    static const char *const user_mappings[] = {"[unknown", "[vdso", "[vsyscall", "[heap",
                                                "[stack",   "[anon", "[JIT",      "[uprobes"};
    for (size_t i = 0; i < ARRAY_SIZE(user_mappings); i++) {
        if (str_starts_with(module, user_mappings[i]))
            return false;
    }
    struct str name = str_basename(module);
    return str_starts_with(module, "[") || str_starts_with(name, "vmlinux") || str_ends_with(name, ".ko") ||
           str_contains(name, ".ko.");
}

#include "runtime/jitmap/dotnet_name.h"

// The offset of the first `wanted` outside square brackets, which hold assemblies and type arguments.
static size_t find_outside_brackets(struct str text, const char *wanted) {
    size_t depth = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (depth == 0 && str_starts_with(str_skip(text, i), wanted))
            return i;
        depth += text.data[i] == '[';
        depth -= depth && text.data[i] == ']';
    }
    return STR_NOT_FOUND;
}

// "List`1[System.Int32]+Enumerator" is written "List<System.Int32>.Enumerator".
static void add_type(struct str type, struct buffer *out) {
    size_t open_arguments = 0;
    for (size_t i = 0; i < type.length; i++) {
        char character = type.data[i];
        if (character == '`') {
            while (i + 1 < type.length && is_digit(type.data[i + 1]))
                i++;
        } else if (str_starts_with(str_skip(type, i), "[]")) {
            buffer_add(out, "[]");
            i++;
        } else if (character == '[' || (character == ']' && open_arguments)) {
            buffer_add_char(out, character == '[' ? '<' : '>');
            open_arguments = character == '[' ? open_arguments + 1 : open_arguments - 1;
        } else {
            buffer_add_char(out, (char)(character == '+' ? '.' : character));
        }
    }
}

static enum frame_tier tier_of(struct str name) {
    if (str_ends_with(name, "[PreJIT]"))
        return TIER_MID;
    if (str_ends_with(name, "[QuickJitted]") || str_ends_with(name, "[MinOptJitted]") ||
        str_ends_with(name, "[InstrumentedTier]"))
        return TIER_BASELINE;
    return str_contains(name, ")[Optimized") || str_ends_with(name, "Optimized]") ? TIER_OPTIMIZED : TIER_NONE;
}

void dotnet_rename(struct named_frame *frame, struct buffer *text) {
    struct str name = str_from(frame->function);
    size_t separator = find_outside_brackets(name, "::");
    struct str before = str_head(name, separator), method = str_skip(str_skip(name, separator), 2);
    // The return type can name assemblies too, but only the declaring type's is followed by a space.
    size_t assembly_end = STR_NOT_FOUND, assembly_start = 0;
    for (size_t i = 0, last_open = 0; i + 1 < before.length; i++) {
        if (before.data[i] == '[')
            last_open = i;
        if (before.data[i] == ']' && before.data[i + 1] == ' ' && last_open && before.data[last_open - 1] == ' ') {
            assembly_start = last_open + 1;
            assembly_end = i;
        }
    }
    if (separator == STR_NOT_FOUND || assembly_end == STR_NOT_FOUND) {
        frame->role = ROLE_RUNTIME;
        return;
    }
    text->length = 0;
    add_type(str_skip(before, assembly_end + 2), text);
    buffer_add_char(text, '.');
    buffer_add_str(text, str_take_until(&method, '('));
    buffer_add_char(text, '\0');
    size_t module = text->length;
    buffer_add_str(text, str_skip(str_head(before, assembly_end), assembly_start));
    frame->function = buffer_text(text);
    frame->module = frame->function + module;
    frame->tier = tier_of(name);
}

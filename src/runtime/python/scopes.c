#include "runtime/python/scopes.h"

enum {
    MAX_SCOPES = 100, // the tokenizer's own limit on indentation
    TAB_WIDTH = 8,
};

struct scope {
    struct str name; // empty if the statement defines nothing
    size_t indent;
    bool is_function;
};

struct scanner {
    struct str rest;
    uint32_t line;
};

static char take_character(struct scanner *scanner) {
    char character = scanner->rest.data[0];
    scanner->rest = str_skip(scanner->rest, 1);
    if (character == '\r') {
        str_take_prefix(&scanner->rest, "\n");
        character = '\n';
    }
    scanner->line += character == '\n';
    return character;
}

static bool is_at_line_end(const struct scanner *scanner) {
    return scanner->rest.length == 0 || scanner->rest.data[0] == '\n' || scanner->rest.data[0] == '\r';
}

// The opening quote has been taken.
static void skip_string(struct scanner *scanner, char quote) {
    const char two_more[] = {quote, quote, '\0'};
    bool is_triple = str_take_prefix(&scanner->rest, two_more);
    while (scanner->rest.length > 0 && (is_triple || !is_at_line_end(scanner))) {
        char character = take_character(scanner);
        if (character == '\\' && scanner->rest.length > 0)
            take_character(scanner);
        else if (character == quote && (!is_triple || str_take_prefix(&scanner->rest, two_more)))
            return;
    }
}

// A statement goes on over line ends inside brackets and strings, and after a backslash.
static void skip_statement(struct scanner *scanner) {
    int64_t depth = 0;
    while (scanner->rest.length > 0) {
        char character = take_character(scanner);
        if (character == '\n' && depth <= 0)
            return;
        if (character == '"' || character == '\'')
            skip_string(scanner, character);
        else if (character == '\\' && scanner->rest.length > 0)
            take_character(scanner);
        while (character == '#' && !is_at_line_end(scanner))
            take_character(scanner);
        depth += (character == '(' || character == '[' || character == '{') -
                 (character == ')' || character == ']' || character == '}');
    }
}

static bool take_keyword(struct str *text, const char *keyword) {
    struct str rest = *text;
    if (!str_take_prefix(&rest, keyword) || rest.length == 0 || !is_space(rest.data[0]))
        return false;
    while (rest.length > 0 && is_space(rest.data[0]))
        rest = str_skip(rest, 1);
    *text = rest;
    return true;
}

// Takes a statement's indentation, and tells what the statement defines.
static struct scope open_statement(struct scanner *scanner) {
    struct scope scope = {0};
    while (!is_at_line_end(scanner) && is_space(scanner->rest.data[0])) {
        char blank = take_character(scanner);
        scope.indent = blank == '\f'   ? 0
                       : blank == '\t' ? (scope.indent / TAB_WIDTH + 1) * TAB_WIDTH
                                       : scope.indent + 1;
    }
    struct str text = scanner->rest;
    take_keyword(&text, "async");
    scope.is_function = take_keyword(&text, "def");
    if (scope.is_function || take_keyword(&text, "class")) {
        size_t length = 0;
        while (length < text.length && !is_space(text.data[length]) && !strchr("(:\\", text.data[length]))
            length++;
        scope.name = str_head(text, length);
    }
    return scope;
}

static void add_scopes(const struct scope *scopes, size_t count, struct buffer *out) {
    for (size_t i = 0; i < count; i++) {
        buffer_add_str(out, scopes[i].name);
        buffer_add(out, scopes[i].is_function ? ".<locals>." : ".");
    }
}

void python_add_scopes(struct str source, struct str name, uint32_t first_line, struct buffer *out) {
    struct scope scopes[MAX_SCOPES];
    size_t depth = 0;
    bool is_expression = str_starts_with(name, "<"); // a lambda or a comprehension
    struct scanner scanner = {source, 1};
    bool ends_with_line_end = str_ends_with(source, "\n") || str_ends_with(source, "\r");
    str_take_prefix(&scanner.rest, "\xef\xbb\xbf");
    while (scanner.rest.length > 0 && !str_is(name, "<module>")) {
        struct scope statement = open_statement(&scanner);
        bool is_blank = is_at_line_end(&scanner) || str_starts_with(scanner.rest, "#");
        bool is_decorator = str_starts_with(scanner.rest, "@");
        skip_statement(&scanner);
        while (!is_blank && depth > 0 && scopes[depth - 1].indent >= statement.indent)
            depth--;
        bool is_reached = scanner.line + (scanner.rest.length == 0 && !ends_with_line_end) > first_line;
        if (is_reached && !is_blank && (is_expression || !is_decorator)) {
            if (is_expression || str_equal(statement.name, name))
                add_scopes(scopes, depth, out);
            return;
        }
        if (statement.name.length > 0 && depth < MAX_SCOPES)
            scopes[depth++] = statement;
    }
}

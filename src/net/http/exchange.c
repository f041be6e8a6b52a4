#include "net/http/exchange.h"

#include <strings.h>

#include "base/terminal.h"

void exchange_add_pair(struct exchange *exchange, http_pairs *pairs, struct str name, struct str value) {
    vector_push(pairs,
                (struct http_pair){arena_copy(&exchange->arena, name).data, arena_copy(&exchange->arena, value).data});
}

const char *exchange_header(const struct exchange *exchange, const char *name) {
    VECTOR_FOR_EACH(header, &exchange->headers)
        if (strcasecmp(header->name, name) == 0)
            return header->value;
    return "";
}

const char *exchange_parameter(const struct exchange *exchange, const char *name) {
    VECTOR_FOR_EACH(parameter, &exchange->parameters)
        if (strcmp(parameter->name, name) == 0)
            return parameter->value;
    return "";
}

struct buffer *exchange_reply(struct exchange *exchange, const char *content_type) {
    exchange->status = HTTP_OK;
    exchange->content_type = content_type;
    exchange->reply.length = 0;
    return &exchange->reply;
}

void exchange_fail(struct exchange *exchange, enum http_status status, struct error *error) {
    struct buffer *out = exchange_reply(exchange, "text/plain; charset=utf-8");
    terminal_escape(out, str_from(error->message));
    buffer_add_char(out, '\n');
    exchange->status = status;
    error_free(error);
}

void exchange_free(struct exchange *exchange) {
    vector_free(&exchange->headers);
    vector_free(&exchange->parameters);
    buffer_free(&exchange->body);
    buffer_free(&exchange->reply);
    arena_free(&exchange->arena);
}

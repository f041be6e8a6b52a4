// The small languages of flags and requests: selectors, forms, names, times, sizes and URLs. fuzz_uploads reaches most
// of them too, but at the pace of a disk.
#include "analyze/select.h"
#include "codec/url.h"
#include "net/api_time.h"
#include "net/http/multipart.h"
#include "net/ingest/decoders.h"
#include "net/query/selector.h"

static const int64_t now = 20000 * DAY;

static void read_as_form(struct str input) {
    AUTO_FREE char *content_type = str_copy(str_take_until(&input, '\n'));
    struct str field = {0};
    if (is_multipart(content_type))
        error_free(multipart_find(content_type, input, "profile", &field));
    if (field.data && (field.data < input.data || field.data + field.length > input.data + input.length))
        abort();
}

static void read_as_labels(struct str input) {
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_STORE_QUERY struct store_query query = STORE_QUERY_ALL;
    error_free(selector_parse(input, &arena, &query));
    struct upload_hints hints = {0};
    error_free(parse_service_name(input, &hints));
    vector_free(&hints.labels);
}

static void read_as_quantity(const char *text) {
    int64_t time = 0, again = 0;
    error_free(parse_size(text, &(uint64_t){0}));
    error_free(parse_api_time("since", text, now, &time));
    if (time < 0 || (parse_timestamp(str_from(format_timestamp(time).text), &again) && again != time))
        abort();
    struct time_range range;
    error_free(selection_time_range(&(struct selection){.since = text}, now - HOUR, now, &range));
    error_free(selection_time_range(&(struct selection){.last = text}, now - HOUR, now, &range));
}

static void read_as_url(const char *text) {
    host_is_loopback(address_split(str_from(text), NULL));
    if (!is_http_url(text))
        return;
    error_free(url_check(text));
    free(url_for_display(text));
    AUTO_BUFFER struct buffer url = {0};
    url_join(&url, text, "/path");
    url_add_parameter(&url, "key", str_from(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct str input = {(const char *)data, size};
    AUTO_FREE char *text = str_copy(input);
    read_as_form(input);
    read_as_labels(input);
    read_as_quantity(text);
    read_as_url(text);
    return 0;
}

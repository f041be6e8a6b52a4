#include "net/push/push_target.h"

#include "codec/compress.h"
#include "codec/url.h"
#include "format/otlp.h"
#include "net/pyroscope_schema.h"
#include "net/routes.h"

static void encode_otlp(const struct profile *profile, uint64_t seed, struct buffer *body) {
    AUTO_BUFFER struct buffer request = {0};
    otlp_encode(profile, seed, &request);
    gzip_compress(buffer_str(&request), 1, body);
}

static const struct push_target targets[] = {
    {"wick", WICK_UPLOAD_PATH, "application/octet-stream"},
    {"pyroscope", PYROSCOPE_PUSH_PATH, CONNECT_CONTENT_TYPE, "Connect-Protocol-Version: 1", pyroscope_encode_push},
    {"otlp", OTLP_PROFILES_PATH, OTLP_CONTENT_TYPE, "Content-Encoding: gzip", encode_otlp},
};

struct error *push_target_choose(const char *name, const char *url, const struct push_target **target,
                                 struct buffer *endpoint) {
    TRY(url_check(url));
    struct str path = url_split(str_from(url)).path;
    *target = name ? NULL : targets;
    for (const struct push_target *row = targets; row < targets + ARRAY_SIZE(targets); row++)
        if (name ? strcmp(name, row->name) == 0 : str_ends_with(path, row->path))
            *target = row;
    if (!*target)
        return error_usage("'%s' is not wick, pyroscope or otlp", name);
    url_join(endpoint, url, str_ends_with(path, (*target)->path) ? "" : (*target)->path);
    return NULL;
}

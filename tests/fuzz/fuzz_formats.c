// Reads any bytes as a profile. Whatever is accepted must then survive every writer, and .wick must keep its total.
#include "format/wick.h"
#include "render/svg.h"

static struct error *read_bytes(struct str bytes, struct profile *profile) {
    AUTO_INPUT struct input input;
    input_from_memory(&input, bytes, "input");
    input.is_quiet = true;
    input.unpacked_limit = 4 << 20;
    return format_read(NULL, &input, &(struct read_options){0}, profile);
}

static void write_every_way(const struct profile *profile, size_t choice) {
    struct write_options options = {{profile->default_kind}, .title = "title"};
    AUTO_BUFFER struct buffer out = {0};
    size_t count = 0;
    while (formats[count])
        count++;
    // One writer a run keeps runs short.
    const struct format *format = formats[choice % count];
    if (format->write) {
        error_free(format->write(profile, &options, &out));
    } else {
        AUTO_CALL_TREE struct call_tree tree;
        call_tree_build(&tree, profile, options.measure, true);
        error_free(svg_write(&tree, &(struct svg_options){0}, &out));
    }
    if (format != &format_wick)
        return;
    AUTO_PROFILE struct profile *again = profile_new(KEEP_ALL);
    if (read_bytes(buffer_str(&out), again) || again->samples.count != profile->samples.count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    struct error *error = read_bytes((struct str){(const char *)data, size}, profile);
    if (!error && profile->kinds.count)
        write_every_way(profile, size);
    error_free(error);
    return 0;
}

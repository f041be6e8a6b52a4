#include "format/perf_detect.h"

#include "format/perf_line.h"

enum {
    MOST_LINES = 200
};

// Such lines would pass for folded stacks, or for rows, but for the way they are aligned.
bool perf_has_bare_headers(struct str head) {
    size_t lines = 0;
    size_t bare = 0;
    while (head.length && lines < MOST_LINES) {
        struct str line = text_take_line(&head);
        lines += str_trim(line).length && line.data[0] != '#';
        bare += perf_is_bare_header(line);
    }
    return bare * 4 > lines * 3;
}

enum confidence perf_script_detect(struct str head) {
    if (perf_has_bare_headers(head))
        return DETECT_LIKELY;
    bool has_banner = str_contains(str_head(head, 1024), "# ========");
    size_t lines = 0;
    size_t evidence = 0;
    while (head.length && lines < MOST_LINES) {
        struct str line = text_take_line(&head);
        struct perf_header header;
        struct perf_row row;
        if (!str_trim(line).length || line.data[0] == '#')
            continue;
        lines++;
        if (perf_parse_timed_header(line, &header))
            evidence += header.event.length || header.has_period || !str_trim(header.rest).length ||
                        perf_row_within(header.rest).length;
        else if (perf_parse_row(line, &row))
            evidence +=
                !str_starts_with(row.symbol, ": ") && (row.module.length || (row.symbol.data - line.data >= 16));
        else
            evidence += perf_row_within(line).length && !str_contains(line, "`") && !str_contains(line, ";");
    }
    if (evidence && evidence * 4 >= lines)
        return DETECT_LIKELY;
    return has_banner || (evidence && evidence + 8 >= lines) ? DETECT_MAYBE : DETECT_NO;
}

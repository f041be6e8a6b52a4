#include "format/perf_rows.h"

#include "base/text_hash.h"
#include "format/perf_frames.h"
#include "format/symbol_text.h"

// perf prints a tab and 16 columns of address.
enum {
    MOST_REMEMBERED = 1 << 18,
    ADDRESS_COLUMNS = 17
};

enum key_seed {
    WHOLE_ROW,
    AFTER_ADDRESS
};

// The high bit of each of eight bytes that is not a space.
static uint64_t non_spaces(const char *text) {
    uint64_t bytes = load_u64(text) ^ EACH_BYTE(' ');
    return (((bytes & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | bytes) & EACH_BYTE(0x80);
}

// In a row that is aligned otherwise, the columns of the address hold the start of the symbol too.
static inline bool has_usual_layout(struct str line) {
    if (line.length <= ADDRESS_COLUMNS + 3 || line.data[0] != '\t' || line.data[line.length - 1] != ')')
        return false;
    uint64_t early_word_ends = non_spaces(line.data + 1) & ~non_spaces(line.data + 2);
    uint64_t late_word_ends = non_spaces(line.data + 9) & ~non_spaces(line.data + 10);
    return !early_word_ends && late_word_ends == UINT64_C(1) << 63;
}

// Addresses vary without end, most of all in broken chains, and a row with a module is named without its address.
static bool needs_its_address(const struct perf_rows *rows, struct str line) {
    return rows->naming.addresses || !has_usual_layout(line) ||
           (line.data[line.length - 2] != ']' && !str_contains(line, "/"));
}

// A function is met at many offsets, and naming it takes far longer than finding it.
static void add_frames_of_symbol(struct perf_rows *rows, struct perf_row row, u32_vector *frames) {
    uint64_t key = hash_combine(hash_text(symbol_without_offset(row.symbol), 0), hash_text(row.module, 1));
    frame_id known = (frame_id)map_get(&rows->frame_of_symbol, key);
    if (known) {
        vector_push(frames, known);
        return;
    }
    size_t count = frames->count;
    perf_add_frames(rows->profile, rows->naming, row, frames);
    if (frames->count == count + 1)
        map_put_within(&rows->frame_of_symbol, key, vector_last(frames), MOST_REMEMBERED);
}

NEVER_INLINE static bool add_new_row(struct perf_rows *rows, struct str line, u32_vector *frames) {
    bool needs_address = needs_its_address(rows, line);
    uint64_t key =
        needs_address ? hash_text(line, WHOLE_ROW) : hash_text(str_skip(line, ADDRESS_COLUMNS), AFTER_ADDRESS);
    frame_id known = needs_address ? (frame_id)map_get(&rows->frame_of_row, key) : 0;
    if (known) {
        vector_push(frames, known);
        return true;
    }
    struct perf_row row;
    if (!perf_parse_row(line, &row))
        return false;
    size_t count = frames->count;
    if (needs_address || !row.module.length || str_is(row.module, "inlined"))
        perf_add_frames(rows->profile, rows->naming, row, frames);
    else
        add_frames_of_symbol(rows, row, frames);
    if (frames->count == count + 1)
        map_put_within(&rows->frame_of_row, key, vector_last(frames), MOST_REMEMBERED);
    return true;
}

bool perf_rows_add(struct perf_rows *rows, struct str line, u32_vector *frames) {
    frame_id known = 0;
    if (LIKELY(has_usual_layout(line)))
        known = (frame_id)map_get(&rows->frame_of_row, hash_text(str_skip(line, ADDRESS_COLUMNS), AFTER_ADDRESS));
    if (!known)
        return add_new_row(rows, line, frames);
    vector_push(frames, known);
    return true;
}

void perf_rows_free(struct perf_rows *rows) {
    map_free(&rows->frame_of_row);
    map_free(&rows->frame_of_symbol);
}

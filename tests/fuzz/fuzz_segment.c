// The body of one record of a folder store's segment, under a checksum that lets it be read.
#include "base/hash.h"
#include "store/folder/segment.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_BUFFER struct buffer record = {0};
    buffer_add_number(&record, size, sizeof(uint32_t));
    buffer_add_number(&record, hash_bytes(data, size), sizeof(uint64_t));
    buffer_add_bytes(&record, data, size);
    for (enum query_labels labels = KEEP_ALL_LABELS; labels <= KEEP_EACH_LABEL; labels++) {
        struct store_query query = {.until = INT64_MAX, .with_stacks = labels == KEEP_ALL_LABELS, .labels = labels};
        struct segment_reader reader = {.records = cursor_over(record.data, record.length)};
        AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
        CLEANUP(answer_free) struct answer answer = {&query, profile};
        struct error *error = segment_select(&reader, &answer);
        if (!error)
            answer_finish(&answer);
        error_free(error);
    }
    return 0;
}

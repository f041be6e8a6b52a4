// The body of a .wick chunk. Checksums and compression would stop every mutation, so they are added here.
#include "codec/compress.h"
#include "format/wick.h"
#include "format/wick_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_BUFFER struct buffer packed = {0};
    zstd_compress((struct str){(const char *)data, size}, 1, &packed);
    struct chunk_header header = {
        .start = NO_TIME,
        .end = NO_TIME,
        .packed_bytes = (uint32_t)packed.length,
        .unpacked_bytes = (uint32_t)size,
        .body_checksum = chunk_checksum(buffer_str(&packed)),
    };
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_ALL);
    struct error *error = chunk_decode(&header, buffer_str(&packed), profile);
    error = error ? error : profile_validate(profile);
    AUTO_BUFFER struct buffer again = {0};
    error_free(error ? error : chunk_encode(profile, &header.id, 1, &again));
    return 0;
}

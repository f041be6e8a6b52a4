// Compiled with -mavx2, and called only where the processor has it.
#include <immintrin.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/scan.h"

static inline __m256i ends_at(const char *at) {
    __m256i is_line_feed = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)at), _mm256_set1_epi8('\n'));
    __m256i next_is_tab = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(at + 1)), _mm256_set1_epi8('\t'));
    return _mm256_andnot_si256(next_is_tab, is_line_feed);
}

static size_t end_of_tabbed_lines(struct str text) {
    size_t offset = 0;
    for (; offset + 65 <= text.length; offset += 64) {
        __m256i low = ends_at(text.data + offset);
        __m256i high = ends_at(text.data + offset + 32);
        if (!_mm256_movemask_epi8(_mm256_or_si256(low, high)))
            continue;
        uint64_t found = (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
        return offset + (size_t)__builtin_ctzll(found) + 1;
    }
    size_t in_tail = scanner_portable.end_of_tabbed_lines(str_skip(text, offset));
    return in_tail == STR_NOT_FOUND ? STR_NOT_FOUND : offset + in_tail;
}

static uint64_t hash(const void *bytes, size_t length, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, length, seed);
}

const struct scanner scanner_avx2 = {end_of_tabbed_lines, hash};

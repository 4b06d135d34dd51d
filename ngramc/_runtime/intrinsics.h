/* The few operations that C cannot spell portably. */
#ifndef NGRAMC_INTRINSICS_H
#define NGRAMC_INTRINSICS_H

#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "ngramc needs a little-endian machine"
#endif

#if defined(_MSC_VER)
#include <intrin.h>
#if defined(_M_ARM64)
#define ngramc_prefetch(address) __prefetch(address)
#else
#define ngramc_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#endif
static inline int ngramc_lowest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return (int)index;
}
#else
/* Without the empty statement, GCC takes a function that only prefetches for pure, and drops its calls. */
#define ngramc_prefetch(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
#define ngramc_lowest_bit(bits) __builtin_ctzll(bits)
#endif

/* equal_mask: bit i is set if the ith of four numbers equals `word`.
   space_mask: bit i is set if byte i of 64 is 9 to 13, or `lowest_space` to 32. */
#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
static inline uint32_t ngramc_equal_mask(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t word) {
    __m128i equal = _mm_cmpeq_epi32(_mm_setr_epi32(a, b, c, d), _mm_set1_epi32(word));
    return _mm_movemask_ps(_mm_castsi128_ps(equal));
}
static inline __m128i ngramc_within(__m128i bytes, int low, int high) {
    __m128i above = _mm_sub_epi8(bytes, _mm_set1_epi8((char)low));
    return _mm_cmpeq_epi8(above, _mm_min_epu8(above, _mm_set1_epi8((char)(high - low))));
}
static inline uint64_t ngramc_space_mask(const uint8_t *text, int lowest_space) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(text + i));
        __m128i spaces = _mm_or_si128(ngramc_within(bytes, 9, 13), ngramc_within(bytes, lowest_space, 32));
        mask |= (uint64_t)_mm_movemask_epi8(spaces) << i;
    }
    return mask;
}
#else
#include <string.h>
static inline uint32_t ngramc_equal_mask(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t word) {
    return (a == word) | (b == word) << 1 | (c == word) << 2 | (d == word) << 3;
}
static inline uint64_t ngramc_space_mask(const uint8_t *text, int lowest_space) {
    uint8_t spaces[64];
    uint64_t eight, mask = 0;
    for (int i = 0; i < 64; i++)
        spaces[i] = ((uint8_t)(text[i] - 9) <= 4) | ((uint8_t)(text[i] - lowest_space) <= 32 - lowest_space);
    for (int i = 0; i < 64; i += 8) {
        memcpy(&eight, spaces + i, 8);
        mask |= (eight * 0x0102040810204080ULL >> 56) << i; /* gathers each byte's low bit */
    }
    return mask;
}
#endif

#endif

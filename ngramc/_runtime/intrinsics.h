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
   strided_equal_mask: the same, of every `stride`th number from `cells`. The stride is 2 or 4; it reads 4 strides.
   space_mask: bit i is set if byte i of 64 is 9 to 13, or `lowest_space` to 32. */
#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
static inline uint32_t ngramc_equal_mask(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t word) {
    __m128i equal = _mm_cmpeq_epi32(_mm_setr_epi32(a, b, c, d), _mm_set1_epi32(word));
    return _mm_movemask_ps(_mm_castsi128_ps(equal));
}
static inline uint32_t ngramc_strided_equal_mask(const uint32_t *cells, int stride, uint32_t word) {
    const float *at = (const float *)cells;
    __m128 low = _mm_loadu_ps(at), high = _mm_loadu_ps(at + 4);
    if (stride == 4) {
        low = _mm_shuffle_ps(low, high, 0);
        high = _mm_shuffle_ps(_mm_loadu_ps(at + 8), _mm_loadu_ps(at + 12), 0);
    }
    __m128i numbers = _mm_castps_si128(_mm_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0)));
    return _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(numbers, _mm_set1_epi32(word))));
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
#if defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
static inline uint32_t ngramc_strided_equal_mask(const uint32_t *cells, int stride, uint32_t word) {
    static const uint32_t bits[4] = {1, 2, 4, 8};
    uint32x4_t numbers = stride == 4 ? vld4q_u32(cells).val[0] : vld2q_u32(cells).val[0];
    return vaddvq_u32(vandq_u32(vceqq_u32(numbers, vdupq_n_u32(word)), vld1q_u32(bits)));
}
#else
static inline uint32_t ngramc_strided_equal_mask(const uint32_t *cells, int stride, uint32_t word) {
    return ngramc_equal_mask(cells[0], cells[stride], cells[2 * stride], cells[3 * stride], word);
}
#endif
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

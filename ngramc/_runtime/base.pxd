from libc.math cimport exp2, log2
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

ctypedef uint32_t word_t   # a word index: a token's position in the vocabulary
ctypedef uint32_t node_t   # an n-gram's position in its level of the trie
ctypedef uint64_t count_t

cdef extern from "intrinsics.h" nogil:
    void prefetch "ngramc_prefetch"(const void* address)
    int lowest_bit "ngramc_lowest_bit"(uint64_t bits)
    uint32_t equal_mask "ngramc_equal_mask"(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t word)
    uint32_t strided_equal_mask "ngramc_strided_equal_mask"(const uint32_t* cells, int stride, uint32_t word)
    uint64_t space_mask "ngramc_space_mask"(const uint8_t* text, int lowest_space)

# Declared as macros because an enum cannot portably hold 32 unsigned bits.
cdef extern from *:
    const word_t NO_WORD "0xFFFFFFFFu"
    const node_t NO_NODE "0xFFFFFFFFu"
    # A stream is sentences of word indices, end to end. Each opens with a lead slot, which is context and never
    # scored: LEAD | <s>, or NO_WORD for no context. "a b" and "c" give [LEAD|<s>, a, b, </s>, LEAD|<s>, c, </s>].
    const word_t LEAD "0x80000000u"

cdef enum:
    MAX_ORDER = 32
    AHEAD = 48           # iterations between a prefetch and its use
    SCRATCH_SLACK = 128  # bytes that may be touched past a Scratch's capacity


cdef class Scratch:
    cdef void* data
    cdef size_t capacity
    cdef object owner
    cdef object allocate

    cdef int grow(self, size_t size) except -1 with gil


cdef void* address(object array, Py_ssize_t size) except? NULL
cdef void* writable_address(object array, Py_ssize_t size) except? NULL


cdef inline void* reserve(Scratch scratch, size_t size) except NULL nogil:
    """Make room for `size` bytes, keeping the contents. Earlier pointers become stale."""
    if size >= scratch.capacity:
        scratch.grow(size)
    return scratch.data


cdef inline uint64_t load64(const void* source) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, source, 8)
    return value


cdef inline double to_log(double probability) noexcept nogil:
    # C libraries tune base 2 far better than base 10.
    return log2(probability) * 0.30102999566398120


cdef inline double from_log(double logprob) noexcept nogil:
    return exp2(logprob * 3.3219280948873623)

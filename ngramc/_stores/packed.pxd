from libc.stdint cimport uint32_t, uint64_t, uint8_t

from .._runtime.base cimport MAX_ORDER, load64, node_t
from .store cimport Store

# A forward trie in bit-packed records, of one width in each level. Runs are sorted by key, as in trie.pxd, but
# have no holes. From its lowest bit, a record holds a word index, the quantised codes of its logprob and backoff,
# and an offset: its first child is bases[node // BLOCK] + offset. If a block's offsets do not fit, they have all
# their bits set, and its base is instead the number of a row of `escapes`, which holds its first children in full.

cdef enum:
    BLOCK = 32         # records that share a base
    SEARCHED = 8       # records compared at once
    END_RECORDS = SEARCHED + 1  # after a level's last, so that a search never leaves the array
    LONGEST_RECORD = 57  # bits that one unaligned load always covers
    END_UNIGRAMS = 3


cdef struct Unigram:
    float logprob
    float backoff       # a model of order 1 stores neither this
    node_t first_child  # nor this


cdef struct Field:
    uint32_t shift
    uint32_t mask


cdef struct PackedLevel:
    const uint8_t* records
    const float* logprobs  # by code
    const float* backoffs
    const node_t* bases    # NULL at the top level
    const node_t* escapes
    size_t last_escape     # the last row
    size_t bits            # in a record
    node_t size
    uint32_t word_mask
    Field logprob, backoff, offset


cdef struct Layout:
    const uint32_t* unigrams
    size_t unigram_cells
    PackedLevel levels[MAX_ORDER]  # at depth 0, only the size is set


cdef class Packed(Store):
    cdef readonly object unigrams
    cdef readonly tuple levels
    cdef Layout layout
    cdef public bint is_checked

    cdef const PackedLevel* level(self, int depth) except NULL


cdef inline uint64_t record_at(const PackedLevel* level, size_t node) noexcept nogil:
    """The record is in the low bits; the caller masks off the rest."""
    cdef size_t bit = node * level.bits
    return load64(level.records + (bit >> 3)) >> (bit & 7)


cdef inline uint32_t field_of(uint64_t record, Field field) noexcept nogil:
    return <uint32_t>(record >> field.shift) & field.mask

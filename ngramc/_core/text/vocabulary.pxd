cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..base cimport Scratch, word_t
from .lexicon cimport Lexicon


cdef struct Slot:
    # A word of up to 11 bytes is its own key, so one cache line settles it exactly. For a longer one,
    # `head` is 32 bits of hash over its offset in the text, where it is then compared.
    uint64_t head
    uint32_t tail  # short: the last 3 bytes under length + 1; long: the length under 0xFF; empty slot: 0
    word_t word


cdef struct Key:
    uint64_t head
    uint32_t tail
    uint32_t hash


cdef class Vocabulary(Lexicon):
    cdef readonly object text     # every word's UTF-8, end to end, then 16 zeros
    cdef readonly object offsets  # word i is text[offsets[i]:offsets[i + 1]]
    cdef readonly object table    # open addressing, at most half full
    cdef uint8_t* bytes
    cdef size_t byte_count
    cdef uint32_t* starts
    cdef Slot* slots
    cdef uint32_t slot_count
    cdef object allocate  # supplies the large arrays, as for a Scratch
    cdef object spaced
    cdef bint is_checked

    cdef int _index(self, size_t slot_count) except -1 with gil
    cdef word_t _missing(self, const Key* key, const uint8_t* text, size_t length) except? 0 nogil


@cython.final
cdef class VocabularyBuilder(Vocabulary):
    cdef Scratch byte_scratch, start_scratch

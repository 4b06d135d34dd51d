cimport cython
from libc.stdint cimport uint32_t, uint64_t, uint8_t

from .._runtime.base cimport Scratch, word_t

cdef enum:
    ID_LIMIT = 1 << 24
    # Reserved values in an array of the user's ids: the markers, and any id that is too large.
    UNK_ID = ID_LIMIT
    BOS_ID = ID_LIMIT + 1
    EOS_ID = ID_LIMIT + 2
    ID_PAST_LIMIT = ID_LIMIT + 3


cdef struct Span:
    size_t start
    size_t end


cdef class Vocabulary:
    cdef readonly word_t size, unk, bos, eos
    cdef readonly bint holds_ids
    cdef public str unk_spelling  # in the corpus or file that the words came from, and so in ARPA

    # `text` must be readable for 16 bytes past each span.
    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil
    cdef int look_up_ids(self, const word_t* ids, Py_ssize_t count, word_t* words) except -1 nogil
    # A shortcut for one ASCII token, which is looked up as it is spelled. It may always give up, with NO_WORD.
    cdef word_t find_quickly(self, str token) except? 0
    cpdef object token(self, word_t word)


cpdef bint is_id(object token) except -1


cdef struct Slot:
    # A token of up to 11 bytes is stored in the slot, so a look-up reads one cache line. For a longer one,
    # `head` holds a hash (high half) and the token's offset in `text` (low half), where it is then compared.
    uint64_t head
    uint32_t tail  # short: bytes 8 to 10, and length + 1 in the top byte; long: the length, and 0xFF; empty: 0
    word_t word


cdef struct Key:
    uint64_t head
    uint32_t tail
    uint32_t hash


cdef class TextVocabulary(Vocabulary):
    cdef readonly object text     # every token's UTF-8, end to end, then 16 zeros
    cdef readonly object offsets  # token i is text[offsets[i]:offsets[i + 1]]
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
cdef class VocabularyBuilder(TextVocabulary):
    cdef Scratch byte_scratch, start_scratch

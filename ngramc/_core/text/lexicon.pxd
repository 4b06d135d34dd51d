cimport cython
from libc.stdint cimport uint8_t

from ..base cimport word_t

cdef enum:
    ID_LIMIT = 1 << 24
    # Stand-ins among a user's ids.
    UNK_ID = ID_LIMIT
    BOS_ID = ID_LIMIT + 1
    EOS_ID = ID_LIMIT + 2
    ID_PAST_LIMIT = ID_LIMIT + 3


cdef struct Span:
    size_t start
    size_t end


cdef class Lexicon:
    cdef readonly word_t size, unk, bos, eos
    cdef readonly bint holds_ids

    # `text` must be readable for 16 bytes past each span.
    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil
    cdef int look_up_ids(self, const word_t* ids, Py_ssize_t count, word_t* words) except -1 nogil
    # A shortcut for one token that is spelled exactly as stored. It may always give up, with NO_WORD.
    cdef word_t find_quickly(self, str token) except? 0
    cpdef object token(self, word_t word)


@cython.final
cdef class IdVocabulary(Lexicon):
    cdef readonly object known
    cdef const uint8_t* is_known


@cython.final
cdef class IdCollector(Lexicon):
    pass


cpdef bint is_id(object token) except -1

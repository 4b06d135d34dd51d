cimport cython

from ..base cimport word_t
from ..text.vocabulary cimport Vocabulary


@cython.final
cdef class Speller:
    cdef Vocabulary vocabulary  # None for ids
    cdef bint is_spaced
    cdef object respace  # for the joined text, or None

    # The words as one str, or as a list of ids.
    cdef object spell(self, const word_t* words, size_t count)

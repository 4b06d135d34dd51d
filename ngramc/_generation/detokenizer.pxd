cimport cython

from .._runtime.base cimport word_t
from .._text.vocabulary cimport TextVocabulary


@cython.final
cdef class Detokenizer:
    cdef TextVocabulary spellings  # None for ids
    cdef bint is_spaced
    cdef object respace  # for the joined text, or None

    # The words as one str, or as a list of ids.
    cdef object detokenize(self, const word_t* words, size_t count)

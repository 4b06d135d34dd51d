cimport cython

from .._runtime.base cimport word_t
from .._text.vocabulary cimport TextVocabulary


@cython.final
cdef class Detokenizer:
    cdef TextVocabulary spellings  # None if the tokens are integer ids
    cdef bint is_spaced
    cdef object respace  # corrects the spacing of the joined text, or None

    # The tokens at these word indices: text joined into one str, or a list of ids.
    cdef object detokenize(self, const word_t* words, size_t count)

from .._runtime.base cimport Scratch, word_t
from .._text.block cimport TextRules
from .._text.vocabulary cimport Vocabulary


cdef struct Allowed:
    word_t first, count  # of the word indices, not counting markers
    bint eos


# `room` is overwritten with the normalised prefix.
cdef Allowed allowed_by(object prefix, TextRules rules, Vocabulary vocabulary, Scratch room) except *

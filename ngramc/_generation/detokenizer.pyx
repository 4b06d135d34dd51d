"""Turn generated word indices into text."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .._runtime.base cimport prefetch
from .._text.vocabulary cimport Vocabulary
from .table_cache cimport resized

cdef enum:
    PADDING = 16  # bytes that are safe to read from the start of any token, so most copies have a fixed size
    STACK_BYTES = 2048


@cython.final
cdef class Detokenizer:
    """The vocabulary must have passed `check`."""

    def __cinit__(self, Vocabulary vocabulary not None, str separator not None, respace=None):
        self.spellings = None if vocabulary.holds_ids else <TextVocabulary?>vocabulary
        self.is_spaced, self.respace = separator == " ", respace

    cdef object detokenize(self, const word_t* words, size_t count):
        cdef size_t i, length, size = 0
        if self.spellings is None:
            return [words[i] for i in range(count)]
        if not count:
            return ""
        cdef const uint32_t* starts = self.spellings.starts
        cdef const char* spellings = <const char*>self.spellings.bytes
        for i in range(count):
            prefetch(spellings + starts[words[i]])
            size += starts[words[i] + 1] - starts[words[i]] + self.is_spaced
        cdef char room[STACK_BYTES + PADDING]
        cdef char* text = &room[0] if size <= STACK_BYTES else <char*>resized(NULL, size + PADDING)
        cdef char* end = text
        for i in range(count):
            length = starts[words[i] + 1] - starts[words[i]]
            memcpy(end, spellings + starts[words[i]], PADDING)
            if length > PADDING:
                memcpy(end, spellings + starts[words[i]], length)
            end[length] = c" "
            end += length + self.is_spaced
        try:
            joined = PyUnicode_DecodeUTF8(text, size - self.is_spaced, "surrogateescape")
        finally:
            if size > STACK_BYTES:
                free(text)
        return joined if self.respace is None else self.respace(joined)

"""Turn generated word indices into text, and find the tokens that start with a prefix."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

from .._runtime.base cimport prefetch
from .._text.vocabulary cimport Vocabulary
from .table_cache cimport resized

cdef enum:
    PADDING = 16  # bytes that are safe to read from the start of any token, so most copies have a fixed size
    STACK_BYTES = 2048


cdef word_t _bisect(TextVocabulary vocabulary, bytes prefix, bint past_matches) except? 0:
    cdef word_t middle, low = 0, high = vocabulary.unk  # the first of the markers
    cdef size_t length, wanted = len(prefix)
    cdef int order
    while low < high:
        middle = low + (high - low) // 2
        length = vocabulary.starts[middle + 1] - vocabulary.starts[middle]
        order = memcmp(vocabulary.bytes + vocabulary.starts[middle], <const char*>prefix, min(length, wanted))
        if order < 0 or (order == 0 and (length < wanted or past_matches)):
            low = middle + 1
        else:
            high = middle
    return low


@cython.final
cdef class Detokenizer:
    """The vocabulary must have passed `check`. Text tokens are sorted by bytes, with <unk>, <s> and </s> last."""

    def __cinit__(self, Vocabulary vocabulary not None, str separator not None, respace=None):
        self.spellings = None if vocabulary.holds_ids else <TextVocabulary?>vocabulary
        self.is_spaced, self.respace = separator == " ", respace

    def starting_with(self, str prefix not None):
        """The first word index and the number of the tokens with this prefix, not counting markers."""
        if self.spellings is None:
            raise TypeError("prefix is for text, and this model's tokens are ids")
        try:
            spelling = prefix.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            return 0, 0
        cdef word_t first = _bisect(self.spellings, spelling, False)
        return first, max(_bisect(self.spellings, spelling, True), first) - first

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

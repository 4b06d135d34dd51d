cimport cython

from .._runtime.base cimport Scratch, word_t
from .block cimport Block, TextRules
from .vocabulary cimport Span, Vocabulary

cpdef enum:
    # A framing is a set of these flags: how sentences are put in a stream. ADD_EOS alone makes "a b" into a b </s>.
    ADD_BOS = 1
    ADD_EOS = 2
    LITERAL = 4     # <s> and </s> in the text are ordinary tokens, not sentence boundaries
    SKIP_BLANK = 8
    AS_CORPUS = ADD_BOS | ADD_EOS | SKIP_BLANK


@cython.final
cdef class Encoder:
    cdef readonly Vocabulary vocabulary

    # The result: a stream (see base.pxd), and the position of each sentence's lead slot, then the stream's length.
    cdef word_t* words
    cdef readonly Py_ssize_t word_count
    cdef Py_ssize_t* starts
    cdef readonly Py_ssize_t sentence_count

    # Sentences that are split, but not yet looked up.
    cdef Scratch text, spans, ends, found
    cdef Py_ssize_t text_size, span_count, pending_sentences

    # Characters are not split or hashed. Each is looked up once, and then found by its code point.
    cdef Scratch character_words  # NO_WORD until met
    cdef size_t code_limit
    cdef Span last_characters     # in `text`

    cdef Scratch word_scratch, start_scratch
    cdef int framing

    cdef int run(self, Block block, int framing) except -1 nogil
    cdef list tokenize(self, Block block, object sentence)
    cdef list last_tokens(self, Block block)
    cdef Py_ssize_t last_given(self, Block block, Py_ssize_t* first) except -1
    cdef int _add_sentence(self, TextRules rules, size_t start, size_t end) except -1 nogil
    cdef int _add_words(self, size_t start, size_t end, int lowest_space) except -1 nogil
    cdef int _add_characters(self, size_t start, size_t end) except -1 nogil
    cdef int _learn_character(self, size_t code, Span span) except -1 nogil
    cdef int _end_sentence(self) except -1 nogil
    cdef int _flush(self) except -1 nogil
    cdef int _frame(self, const word_t* found, Py_ssize_t count) except -1 nogil

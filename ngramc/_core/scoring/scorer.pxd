cimport cython
from libc.stdint cimport uint8_t, uint64_t

from ..base cimport Scratch, word_t
from ..text.block cimport Block, TextRules
from ..text.encoder cimport Encoder
from .kernel cimport Context
from ..text.lexicon cimport Lexicon
from ..stores.store cimport Store


@cython.final
@cython.no_gc
cdef class Desk:
    # The working memory of one query.
    cdef Block block
    cdef Encoder encoder
    cdef Scratch logprob_scratch, length_scratch, total_scratch
    cdef float* logprobs    # aligned with encoder.words
    cdef uint8_t* lengths

    cdef int score(self, Store store, Block block, int framing) except -1 nogil
    cdef double total(self, Py_ssize_t sentence) noexcept nogil


@cython.final
cdef class State:
    cdef Context* context
    cdef uint64_t scorer_serial  # whose nodes `context.matches` are; 0 for nobody's
    cdef uint64_t fingerprint


cdef class Scorer:
    cdef readonly Store _store
    cdef readonly Lexicon _lexicon
    cdef readonly TextRules _rules
    cdef Desk desk   # None while it is in use
    cdef list desks  # more, for other threads
    cdef uint64_t serial, fingerprint

    cdef Desk take_desk(self)
    cdef int return_desk(self, Desk desk) except -1
    cdef Desk score_one(self, object sentence, int framing)
    cdef double total_of(self, object sentence, int framing) except? -1
    cdef word_t word_of(self, object token) except? 0
    cdef int read_context(self, object sentence, int framing, Context* context) except -1
    cdef State new_state(self)
    cdef State own_state(self, State state)


cdef inline int framing_for(bint bos, bint eos) noexcept nogil:
    return (bos != 0) | (eos != 0) << 1  # ADD_BOS, ADD_EOS

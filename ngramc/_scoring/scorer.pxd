cimport cython
from libc.stdint cimport uint64_t, uint8_t

from .._runtime.base cimport NO_WORD, Scratch, word_t
from .._runtime.pool cimport Pool
from .._runtime.watching cimport Watch
from .._stores.store cimport Store
from .._text.block cimport INTO_CHARACTERS, Block, TextRules
from .._text.encoder cimport Encoder
from .._text.transcoder cimport PyUnicode_IS_ASCII
from .._text.vocabulary cimport Vocabulary
from .kernel cimport Context
from .top_down cimport Chooser, TopDownIndex


@cython.final
@cython.no_gc
cdef class ScratchBuffers:
    # The working memory of one query.
    cdef Block block
    cdef Encoder encoder
    cdef Chooser chooser  # None if the model can have no index
    cdef Scratch logprob_scratch, length_scratch, total_scratch
    cdef float* logprobs    # aligned with encoder.words
    cdef uint8_t* lengths

    cdef int score(self, Store store, Block block, int framing) except -1 nogil
    cdef double total(self, Py_ssize_t sentence) noexcept nogil


cdef class BaseState:
    cdef Context* context
    cdef int order               # the order that `context` is allocated for; 0 while it is the shared empty one
    cdef uint64_t scorer_serial  # the scorer whose store `context.matches` refers to; 0 for none
    cdef uint64_t fingerprint    # of the model; 0 in the kenlm module's states, which belong to none

    cdef int grow(self, int order) except -1
    cdef int compare(self, BaseState other) noexcept
    cdef Py_hash_t hash(self) noexcept


@cython.final
cdef class State(BaseState):
    pass


cdef class Scorer:
    cdef readonly Store _store
    cdef readonly Vocabulary _vocabulary
    cdef readonly TextRules _rules
    cdef public Watch _watch     # None unless the store is a mapped file
    cdef readonly TopDownIndex _index  # or None
    cdef uint64_t serial, fingerprint  # identify this object in the process, and the model in any process
    cdef Pool idle_buffers

    cdef ScratchBuffers take_buffers(self)
    cdef int return_buffers(self, ScratchBuffers buffers) except -1
    cdef ScratchBuffers score_one(self, object sentence, int framing)
    cdef double total_of(self, object sentence, int framing) except? -1
    cdef word_t index_of(self, object token) except? 0
    cdef word_t find_normalised(self, str token) except? 0
    # A context's matches are in `store`: the scorer's own, or another layout of the same model.
    cdef int read_context(self, Store store, object sentence, int framing, Context* context) except -1
    cdef State new_state(self)
    cdef State own_state(self, State state)
    cdef int find_context(self, Store store, BaseState state, Context* context) except -1


cdef inline int check_file(Scorer scorer, size_t tokens) except -1:
    """Call this after reading the store and before giving an answer, unless `return_buffers` does."""
    return 0 if scorer._watch is None else scorer._watch.check_after(tokens)


cdef inline Context* writable_context(BaseState state, Scorer scorer) except NULL:
    """The state's context, for the scorer to write into."""
    if state.order < scorer._store.order:
        state.grow(scorer._store.order)
    state.scorer_serial = scorer.serial
    return state.context


cdef inline word_t find_quickly(Scorer scorer, str token) except? 0:
    """A shortcut for `index_of`. It may always give up, with NO_WORD."""
    if scorer._rules.splitting == INTO_CHARACTERS and len(token) != 1:
        return NO_WORD
    # A file may hold words that the rules would respell, so only a token in normal form may be looked up.
    if PyUnicode_IS_ASCII(token) and not scorer._rules.lowercase:
        return scorer._vocabulary.find_quickly(token)
    return scorer.find_normalised(token)


cdef inline int framing_for(bint bos, bint eos) noexcept nogil:
    return (bos != 0) | (eos != 0) << 1  # ADD_BOS, ADD_EOS

"""The calls of the kenlm module, over a Scorer. `ngramc.kenlm` is their public face."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject_RichCompare
from cpython.unicode cimport PyUnicode_DecodeUTF8, PyUnicode_FindChar, PyUnicode_READ_CHAR
from libc.math cimport pow
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy

from ..base cimport LEAD, NO_WORD, word_t
from ..text.encoder cimport LITERAL
from .kernel cimport Context, context_after, context_size, step
from .scorer cimport Desk, Scorer, framing_for

import re

cdef Context NO_CONTEXT
NO_CONTEXT.length = NO_CONTEXT.history = 0

cdef object FROM_NUL_IN_WORD = re.compile(r"(?<![^\t-\r ])(\0)[^\t-\r ]*|\0[^\t-\r ]*")


@cython.freelist(16)
cdef class State:
    """A history, which models write into. It starts empty, and belongs to no model."""

    cdef Context* context
    cdef int order  # the highest for which `context` has room; 0 while it is NO_CONTEXT
    cdef uint64_t scorer_serial  # whose nodes `context.matches` are

    def __cinit__(self):
        self.context = &NO_CONTEXT

    def __dealloc__(self):
        if self.order:
            PyMem_Free(self.context)

    def __richcmp__(self, State other, int operator):
        if other is None:
            return NotImplemented
        cdef int difference = self.context.length - other.context.length
        if not difference:
            difference = memcmp(self.context.words, other.context.words, self.context.length * sizeof(word_t))
        return PyObject_RichCompare(difference, 0, operator)

    def __hash__(self):
        return hash((<const char*>self.context.words)[:self.context.length * sizeof(word_t)])

    def __copy__(self):
        cdef State copy = State()
        if self.order:
            memcpy(_overwrite(copy, self.order, self.scorer_serial), self.context, context_size(self.order))
        return copy


cdef inline Context* _overwrite(State state, int order, uint64_t scorer_serial) except NULL:
    cdef void* room
    if state.order < order:
        room = PyMem_Realloc(state.context if state.order else NULL, context_size(order))
        if room == NULL:
            raise MemoryError()
        state.context, state.order = <Context*>room, order
    state.scorer_serial = scorer_serial
    return state.context


@cython.freelist(16)
cdef class FullScoreReturn:
    """What `BaseFullScore` returns."""

    cdef readonly float log_prob
    cdef readonly int ngram_length
    cdef readonly bint oov

    def __cinit__(self, float log_prob, int ngram_length, bint oov):
        self.log_prob, self.ngram_length, self.oov = log_prob, ngram_length, oov

    def __repr__(self):
        return f"FullScoreReturn({self.log_prob!r}, {self.ngram_length!r}, {self.oov!r})"


cdef class StandIn:
    cdef Scorer loaded

    def __init__(self, Scorer scorer not None):
        scorer.return_desk(scorer.take_desk())  # refuses a scorer that holds no model
        self.loaded = scorer

    @property
    def order(self):
        return _scorer(self)._store.order

    def score(self, sentence, bint bos=True, bint eos=True):
        """The log10 probability of a sentence, with <s> before it and </s> after it unless told not to."""
        return _scorer(self).total_of(_sentence(sentence, bos and eos), framing_for(bos, eos) | LITERAL)

    def perplexity(self, sentence):
        """The perplexity of a sentence, over its words and </s>."""
        cdef Scorer scorer = _scorer(self)
        cdef Desk desk = scorer.score_one(_sentence(sentence, True), framing_for(True, True) | LITERAL)
        cdef double total = desk.total(0)
        cdef Py_ssize_t tokens = desk.encoder.word_count - 1
        scorer.return_desk(desk)
        if _has_nul(_text(sentence)):  # kenlm counts the words past it, though it does not score them
            tokens = len(_text(sentence).encode("utf-8", "replace").split()) + 1
        return pow(10, -total / tokens)

    def full_scores(self, sentence, bint bos=True, bint eos=True):
        """For each word and </s>: its log10 probability, the n-gram length matched, and whether it is OOV."""
        cdef Scorer scorer = _scorer(self)
        cdef Desk desk = scorer.score_one(_sentence(sentence, False), framing_for(bos, eos) | LITERAL)
        cdef Py_ssize_t i
        cdef list scores = []
        for i in range(1, desk.encoder.word_count):
            scores.append((desk.logprobs[i], desk.lengths[i], desk.encoder.words[i] == scorer._lexicon.unk))
        scorer.return_desk(desk)
        return iter(scores)

    def BeginSentenceWrite(self, State state not None):
        """Make the state that of a sentence's start."""
        cdef Scorer scorer = _scorer(self)
        cdef word_t lead = LEAD | scorer._lexicon.bos
        context_after(scorer._store, &lead, 1, _overwrite(state, scorer._store.order, scorer.serial))

    def NullContextWrite(self, State state not None):
        """Make the state that of no context."""
        state.context.length = state.context.history = 0

    def BaseScore(self, State in_state not None, str word not None, State out_state not None):
        """The log10 probability of a word after `in_state`. The state that follows goes into `out_state`."""
        cdef Scorer scorer = _scorer(self)
        cdef int length
        return _step(scorer, in_state, _word(scorer, word), out_state, &length)

    def BaseFullScore(self, State in_state not None, str word not None, State out_state not None):
        """As `BaseScore`, with the n-gram length matched and whether the word is OOV."""
        cdef Scorer scorer = _scorer(self)
        cdef word_t number = _word(scorer, word)
        cdef int length
        cdef float logprob = _step(scorer, in_state, number, out_state, &length)
        return FullScoreReturn.__new__(FullScoreReturn, logprob, length, number == scorer._lexicon.unk)

    def __contains__(self, word):
        cdef Scorer scorer = _scorer(self)
        return _word(scorer, _text(word)) != scorer._lexicon.unk


cdef inline Scorer _scorer(StandIn model):
    if model.loaded is None:
        raise TypeError("this model has no file; make it with Model(path)")
    return model.loaded


cdef inline str _text(object text):
    if type(text) is str:
        return <str>text
    if isinstance(text, bytes):
        return PyUnicode_DecodeUTF8(<const char*><bytes>text, len(<bytes>text), "surrogateescape")
    if isinstance(text, str):
        return str.__str__(text)
    raise TypeError(f"text is a str or bytes, not {type(text).__name__}; join tokens with spaces")


cdef inline bint _has_nul(str text) except -1:
    return PyUnicode_FindChar(text, 0, 0, len(text), 1) >= 0


cdef inline str _sentence(object sentence, bint nul_ends_sentence):
    """The text that kenlm would see. It reads C strings, so a NUL ends a word or the whole sentence."""
    cdef str text = _text(sentence)
    if _has_nul(text):
        text = text.partition("\0")[0] if nul_ends_sentence else FROM_NUL_IN_WORD.sub(r"\1", text)
    # The encoder drops a leading BOM, which to kenlm is part of the first word.
    return " " + text if len(text) and PyUnicode_READ_CHAR(text, 0) == 0xFEFF else text


cdef inline word_t _word(Scorer scorer, str token) except? 0:
    cdef word_t word = scorer._lexicon.find_quickly(token)
    if word != NO_WORD:
        return word
    try:
        return scorer.word_of(token.partition("\0")[0] if _has_nul(token) else token)
    except TypeError:
        if scorer._lexicon.holds_ids:
            raise
        return scorer._lexicon.unk  # it has spaces


cdef inline float _step(Scorer scorer, State before, word_t word, State after, int* length) except? -1:
    cdef Context own
    cdef const Context* context = before.context
    cdef int i, order = scorer._store.order
    if before is after or (context.length and before.scorer_serial != scorer.serial):
        for i in range(context.length):
            if context.words[i] >= scorer._lexicon.size:
                raise ValueError("this state belongs to another model; begin again with BeginSentenceWrite")
        context_after(scorer._store, context.words, context.length, &own)
        own.history = min(context.history, order - 1)
        context = &own
    return step(scorer._store, context, word, _overwrite(after, order, scorer.serial), length)

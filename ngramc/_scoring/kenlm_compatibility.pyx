"""The calls of the kenlm module, over a Scorer. `ngramc.kenlm` exports them."""

cimport cython
from cpython.object cimport PyObject_RichCompare
from cpython.unicode cimport PyUnicode_DecodeUTF8, PyUnicode_FindChar, PyUnicode_READ_CHAR
from libc.math cimport pow
from libc.string cimport memcpy

from .._runtime.base cimport LEAD, NO_WORD, word_t
from .._stores.store cimport Store
from .._text.encoder cimport LITERAL
from .kernel cimport Context, context_after, context_size, step
from .scorer cimport BaseState, Scorer, ScratchBuffers, check_file, find_quickly, framing_for, writable_context

import re

cdef object FROM_NUL_IN_WORD = re.compile(r"(?<![^\t-\r ])(\0)[^\t-\r ]*|\0[^\t-\r ]*")


cdef class State(BaseState):
    """A history, which models write into. It starts empty, and belongs to no model.

    Writing may move its memory, so every use is in a critical section.
    """

    def __richcmp__(self, State other, int operator):
        if other is None:
            return NotImplemented
        with cython.critical_section(self, other):
            return PyObject_RichCompare(self.compare(other), 0, operator)

    def __hash__(self):
        with cython.critical_section(self):
            return self.hash()

    def __copy__(self):
        cdef State copy = State()
        with cython.critical_section(self):
            if self.order:
                copy.grow(self.order)
                copy.scorer_serial = self.scorer_serial
                memcpy(copy.context, self.context, context_size(self.order))
        return copy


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


cdef class KenlmQueries:
    cdef Scorer loaded

    def __init__(self, Scorer scorer not None):
        scorer.return_buffers(scorer.take_buffers())  # refuses a scorer that holds no model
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
        cdef ScratchBuffers buffers = scorer.score_one(_sentence(sentence, True), framing_for(True, True) | LITERAL)
        cdef double total = buffers.total(0)
        cdef Py_ssize_t tokens = buffers.encoder.word_count - 1
        scorer.return_buffers(buffers)
        if _has_nul(_text(sentence)):  # kenlm counts the words past it, though it does not score them
            tokens = len(_text(sentence).encode("utf-8", "replace").split()) + 1
        return pow(10, -total / tokens)

    def full_scores(self, sentence, bint bos=True, bint eos=True):
        """For each word and </s>: its log10 probability, the n-gram length matched, and whether it is OOV."""
        cdef Scorer scorer = _scorer(self)
        cdef ScratchBuffers buffers = scorer.score_one(_sentence(sentence, False), framing_for(bos, eos) | LITERAL)
        cdef Py_ssize_t i
        cdef list scores = []
        for i in range(1, buffers.encoder.word_count):
            scores.append((buffers.logprobs[i], buffers.lengths[i], buffers.encoder.words[i] == scorer._vocabulary.unk))
        scorer.return_buffers(buffers)
        return iter(scores)

    def BeginSentenceWrite(self, State state not None):
        """Make the state that of a sentence's start."""
        cdef Scorer scorer = _scorer(self)
        cdef word_t lead = LEAD | scorer._vocabulary.bos
        with cython.critical_section(state):
            context_after(scorer._store, &lead, 1, writable_context(state, scorer))
        check_file(scorer, 1)

    def NullContextWrite(self, State state not None):
        """Make the state that of no context."""
        with cython.critical_section(state):
            state.context.length = state.context.history = 0

    def BaseScore(self, State in_state not None, str word not None, State out_state not None):
        """The log10 probability of a word after `in_state`. The state that follows goes into `out_state`."""
        cdef Scorer scorer = _scorer(self)
        cdef int length
        return _step(scorer, in_state, _word(scorer, word), out_state, &length)

    def BaseFullScore(self, State in_state not None, str word not None, State out_state not None):
        """As `BaseScore`, with the n-gram length matched and whether the word is OOV."""
        cdef Scorer scorer = _scorer(self)
        cdef word_t index = _word(scorer, word)
        cdef int length
        cdef float logprob = _step(scorer, in_state, index, out_state, &length)
        return FullScoreReturn.__new__(FullScoreReturn, logprob, length, index == scorer._vocabulary.unk)

    def __contains__(self, word):
        cdef Scorer scorer = _scorer(self)
        cdef word_t index = _word(scorer, _text(word))
        check_file(scorer, 1)
        return index != scorer._vocabulary.unk


cdef inline Scorer _scorer(KenlmQueries model):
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
    cdef word_t word = find_quickly(scorer, token)
    if word != NO_WORD:
        return word
    try:
        return scorer.index_of(token.partition("\0")[0] if _has_nul(token) else token)
    except TypeError:
        if scorer._vocabulary.holds_ids:
            raise
        return scorer._vocabulary.unk  # a token with spaces is simply unknown to kenlm


cdef inline float _step(Scorer scorer, State before, word_t word, State after, int* length) except? -1:
    cdef Context found
    cdef const Context* context
    cdef float logprob
    cdef void* store = <void*>scorer._store  # passed without counting a reference
    with cython.critical_section(before, after):
        context = before.context
        if before is after or (context.length and before.scorer_serial != scorer.serial):
            if not scorer.find_context(scorer._store, before, &found):
                raise ValueError("this state belongs to another model; begin again with BeginSentenceWrite")
            context = &found
        logprob = step(<Store>store, context, word, writable_context(after, scorer), length)
    check_file(scorer, 1)
    return logprob

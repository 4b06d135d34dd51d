"""Queries on one sentence or one token. `Model` inherits them, which saves a Python call on each."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_SET_ITEM
from libc.math cimport INFINITY, NAN, pow
from libc.string cimport memcmp

from ..base cimport LEAD, MAX_ORDER, NO_WORD, reserve
from ..text.encoder cimport LITERAL
from ..text.lexicon cimport ID_LIMIT
from .kernel cimport context_after, context_size, score_stream, step
from ..stores.store cimport STUPID, Match

from ...results import TokenScore

cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t items)

cdef enum:
    # Below this many characters, handing the GIL over costs other threads more than it gives them.
    GIL_WEIGHT = 1024
    DESK_BYTES = 1 << 22  # a desk that a huge sentence has grown past this is not kept
    FINGERPRINT_WORDS = 4096

cdef uint64_t scorers_made = 0


@cython.final
@cython.no_gc
cdef class Desk:
    def __cinit__(self, TextRules rules not None, Lexicon lexicon not None):
        self.block = Block(rules, lexicon)
        self.encoder = Encoder(lexicon)
        self.logprob_scratch, self.length_scratch, self.total_scratch = Scratch(), Scratch(), Scratch()

    cdef int score(self, Store store, Block block, int framing) except -1 nogil:
        self.encoder.run(block, framing)
        cdef Py_ssize_t count = self.encoder.word_count
        self.logprobs = <float*>reserve(self.logprob_scratch, count * sizeof(float))
        self.lengths = <uint8_t*>reserve(self.length_scratch, count)
        score_stream(store, self.encoder.words, count, self.logprobs, self.lengths)
        return 0

    cdef double total(self, Py_ssize_t sentence) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.encoder.starts[sentence] + 1, self.encoder.starts[sentence + 1]):
            total += self.logprobs[i]
        return total


@cython.final
@cython.freelist(16)
cdef class State:
    """What a model remembers of a history. States that are equal give equal scores from here on."""

    def __init__(self):
        raise TypeError("a State comes from model.start() or model.advance()")

    def __dealloc__(self):
        PyMem_Free(self.context)

    def __eq__(self, other):
        if not isinstance(other, State):
            return NotImplemented
        cdef const Context* mine = self.context
        cdef const Context* theirs = (<State>other).context
        if mine == NULL or theirs == NULL:
            return mine == theirs
        return (
            self.fingerprint == (<State>other).fingerprint
            and mine.length == theirs.length
            and mine.history == theirs.history
            and memcmp(mine.words, theirs.words, mine.length * sizeof(word_t)) == 0
        )

    def __hash__(self):
        cdef uint64_t mixed = 0
        cdef int i
        for i in range(self.context.length if self.context else 0):
            mixed = (mixed + self.context.words[i] + 1) * 0x9E3779B97F4A7C15ULL
        return <Py_ssize_t>((mixed ^ mixed >> 32) >> 1)

    def __reduce__(self):
        if self.context == NULL:
            raise TypeError("a State comes from model.start() or model.advance()")
        words = [self.context.words[i] for i in range(self.context.length)]
        return _restore_state, (self.fingerprint, words, self.context.history)

    def __repr__(self):
        return f"<ngramc.State of {self.context.length if self.context else 0} tokens>"


cdef State _empty_state(int order):
    cdef State state = State.__new__(State)
    state.context = <Context*>PyMem_Malloc(context_size(order))
    if state.context == NULL:
        raise MemoryError()
    state.context.length = state.context.history = 0
    return state


def _restore_state(uint64_t fingerprint, list words, int history):
    if len(words) >= MAX_ORDER or history < 0:
        raise ValueError("the pickled state is damaged")
    cdef State state = _empty_state(0)
    for i, word in enumerate(words):
        state.context.words[i] = word
    state.fingerprint, state.context.length, state.context.history = fingerprint, len(words), history
    return state


cdef class Scorer:
    def __init__(self, Store store not None, Lexicon lexicon not None, TextRules rules not None):
        global scorers_made
        if self._store is not None:
            raise TypeError("a model cannot be changed")
        scorers_made += 1
        self._store, self._lexicon, self._rules = store, lexicon, rules
        self.desks = []
        self.serial = scorers_made

    cdef Desk take_desk(self):
        cdef Desk desk = self.desk
        if desk is not None:
            self.desk = None
            return desk
        if self._store is None:
            raise TypeError("a model comes from Model.train() or Model.load()")
        return <Desk>self.desks.pop() if self.desks else Desk(self._rules, self._lexicon)

    cdef int return_desk(self, Desk desk) except -1:
        desk.block.clear()
        if desk.encoder.text.capacity + desk.logprob_scratch.capacity > DESK_BYTES:
            return 0
        if self.desk is None:
            self.desk = desk
        else:
            self.desks.append(desk)
        return 0

    cdef Desk score_one(self, object sentence, int framing):
        cdef Desk desk = self.take_desk()
        desk.block.add(sentence)
        if desk.block.weight < GIL_WEIGHT:
            desk.score(self._store, desk.block, framing)
        else:
            with nogil:
                desk.score(self._store, desk.block, framing)
        return desk

    cdef double total_of(self, object sentence, int framing) except? -1:
        cdef Desk desk = self.score_one(sentence, framing)
        cdef double total = desk.total(0)
        self.return_desk(desk)
        return total

    cdef word_t word_of(self, object token) except? 0:
        cdef word_t word, given
        if type(token) is str and self._store is not None:
            # What the vocabulary holds is already in normal form, so a hit needs nothing more.
            word = self._lexicon.find_quickly(<str>token)
            if word != NO_WORD:
                return word
        elif type(token) is int and self._store is not None and self._lexicon.holds_ids and 0 <= token < ID_LIMIT:
            given = token
            self._lexicon.look_up_ids(&given, 1, &word)
            return word
        cdef Desk desk = self.take_desk()
        desk.block.add_token(token)
        desk.encoder.run(desk.block, LITERAL)
        word = desk.encoder.words[1]
        self.return_desk(desk)
        return word

    cdef int read_context(self, object sentence, int framing, Context* context) except -1:
        cdef Desk desk = self.take_desk()
        desk.block.add(sentence)
        desk.encoder.run(desk.block, framing)
        context_after(self._store, desk.encoder.words, desk.encoder.word_count, context)
        return self.return_desk(desk)

    def score(self, sentence, bint bos=True, bint eos=True):
        """The log10 probability of a sentence, with <s> before it and </s> after it unless told not to."""
        return self.total_of(sentence, framing_for(bos, eos))

    def perplexity(self, sentence, bint bos=True, bint eos=True):
        """The perplexity of a sentence, over its tokens and </s>."""
        cdef Desk desk = self.score_one(sentence, framing_for(bos, eos))
        self._require_probabilities()
        cdef Py_ssize_t tokens = desk.encoder.word_count - 1
        cdef double total = desk.total(0)
        self.return_desk(desk)
        return pow(10, -total / tokens) if tokens else NAN

    def token_scores(self, sentence, bint bos=True, bint eos=True):
        """For each token and </s>: the token, its log10 probability, the n-gram length matched, and OOV."""
        cdef Desk desk = self.score_one(sentence, framing_for(bos, eos))
        cdef list scores = desk.encoder.last_tokens(desk.block)
        cdef Py_ssize_t i
        kind = TokenScore
        for i in range(len(scores)):
            score = PyType_GenericAlloc(<PyTypeObject*>kind, 4)
            _set_field(score, 0, scores[i])
            _set_field(score, 1, desk.logprobs[i + 1])
            _set_field(score, 2, desk.lengths[i + 1])
            _set_field(score, 3, desk.encoder.words[i + 1] == self._lexicon.unk)
            scores[i] = score
        self.return_desk(desk)
        return scores

    def logprob(self, token, context=()):
        """The log10 probability of a token after a context, in which markers are taken literally."""
        cdef Context before, after
        cdef int length
        cdef word_t word = self.word_of(token)
        self.read_context(context, LITERAL, &before)
        return -INFINITY if word == self._lexicon.bos else step(self._store, &before, word, &after, &length)

    def prob(self, token, context=()):
        """The probability of a token after a context, in which markers are taken literally."""
        return pow(10, self.logprob(token, context))

    def __contains__(self, token):
        try:
            return self.word_of(token) != self._lexicon.unk
        except (TypeError, ValueError):
            return False

    def start(self, bint bos=True):
        """The state before a sentence's first token, or with `bos=False` that of no context."""
        cdef Desk desk = self.take_desk()
        self.return_desk(desk)
        cdef State state = self.new_state()
        cdef word_t lead = LEAD | self._lexicon.bos if bos else NO_WORD
        context_after(self._store, &lead, 1, state.context)
        return state

    def advance(self, State state not None, token):
        """The log10 probability of a token after a state, and the state that follows."""
        cdef word_t word = self.word_of(token)
        cdef int length
        if state.scorer_serial != self.serial:
            state = self.own_state(state)
        cdef State following = self.new_state()
        cdef float logprob = step(self._store, state.context, word, following.context, &length)
        return -INFINITY if word == self._lexicon.bos else logprob, following

    cdef State new_state(self):
        cdef State state = _empty_state(self._store.order)
        if not self.fingerprint:
            self.fingerprint = _fingerprint(self._store, self._lexicon)
        state.scorer_serial, state.fingerprint = self.serial, self.fingerprint
        return state

    cdef State own_state(self, State state):
        """Find again the nodes of a state that was unpickled, or made by a copy of this model."""
        cdef State own = self.new_state()
        cdef const Context* context = state.context
        if (
            state.fingerprint != self.fingerprint
            or any([context.words[i] >= self._lexicon.size for i in range(context.length)])
        ):
            raise ValueError("this state belongs to another model; begin again with this model's start()")
        context_after(self._store, context.words, context.length, own.context)
        own.context.history = min(context.history, self._store.order - 1)
        return own

    def _words(self, sentence):
        """The vocabulary numbers of a sentence's tokens, markers taken literally, and the tokens."""
        cdef Desk desk = self.take_desk()
        desk.block.add(sentence)
        desk.encoder.run(desk.block, LITERAL)
        words = [desk.encoder.words[i] for i in range(1, desk.encoder.word_count)]
        tokens = desk.encoder.last_tokens(desk.block)
        self.return_desk(desk)
        return words, tokens

    def _require_probabilities(self):
        if self._store.fallback == STUPID:
            raise ValueError(
                "stupid backoff's scores are not probabilities, so it has no perplexity; "
                'use score(), or another estimator, such as model.smoothed("modified-kneser-ney")'
            )


cdef inline void _set_field(object record, Py_ssize_t index, object value) noexcept:
    Py_INCREF(value)
    PyTuple_SET_ITEM(record, index, value)


cdef uint64_t _fingerprint(Store store, Lexicon lexicon) except 0:
    """Tells models apart, by a sample of their unigrams, in any process."""
    cdef uint64_t mixed = store.order + (<uint64_t>lexicon.size << 8)
    cdef Match match
    cdef word_t word
    for word in range(0, lexicon.size, lexicon.size // FINGERPRINT_WORDS + 1):
        match.position = 0
        store.aim(0, &word, &match)
        store.resolve(0, &word, &match)
        mixed = (mixed ^ mixed >> 32 ^ (<word_t*>&match.logprob)[0]) * 0x9E3779B97F4A7C15ULL
        if store.order > 1:
            mixed += (<word_t*>&match.backoff)[0] + (<uint64_t>match.begin << 32)
    return (mixed ^ lexicon.digest()) | 1

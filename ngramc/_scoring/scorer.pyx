"""Queries on a token, a sentence or a block of sentences. `Model` inherits `Scorer`, which saves a Python call."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.object cimport PyTypeObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_SET_ITEM
from libc.math cimport INFINITY, NAN, pow
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memcpy

from .._runtime.base cimport LEAD, MAX_ORDER, NO_WORD, reserve, word_t, writable_address
from .._runtime.pool cimport put_into, take_from
from .._stores.store cimport STUPID, Match
from .._text.block cimport Block
from .._text.encoder cimport LITERAL
from .._text.transcoder cimport Text, view_text
from .._text.vocabulary cimport ID_LIMIT, Span
from .kernel cimport STEPS, context_after, context_size, score_stream, step, step_many
from .top_down cimport index_for

import numpy as np

from .._runtime.errors import SMOOTH_AGAIN, Message, Wording
from ..results import ZERO_LOGPROB, TokenScore, Totals

cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t items)

cdef enum:
    # Below this many characters, handing the GIL over costs other threads more than it gives them.
    GIL_CHARACTERS = 1024
    MOST_KEPT_BYTES = 1 << 22  # buffers that a huge sentence has grown past this are not kept
    SHORT_TOKEN = 32  # characters
    FINGERPRINT_WORDS = 4096
    FEW_CHARACTERS = 1 << 14  # a batch this small is not worth cutting into blocks

cdef uint64_t scorers_made = 0
cdef Context NO_CONTEXT
NO_CONTEXT.length = NO_CONTEXT.history = 0


@cython.final
@cython.no_gc
cdef class ScratchBuffers:
    def __cinit__(self, TextRules rules not None, Vocabulary vocabulary not None, TopDownIndex index=None):
        self.chooser = None if index is None else Chooser(index)
        self.block = Block(rules, vocabulary)
        self.encoder = Encoder(vocabulary)
        self.logprob_scratch, self.length_scratch, self.total_scratch = Scratch(), Scratch(), Scratch()

    cdef int score(self, Store store, Block block, int framing) except -1 nogil:
        self.encoder.run(block, framing)
        cdef Py_ssize_t count = self.encoder.word_count
        self.logprobs = <float*>reserve(self.logprob_scratch, count * sizeof(float))
        self.lengths = <uint8_t*>reserve(self.length_scratch, count)
        if self.chooser is not None and self.chooser.index.store is store:
            return self.chooser.score(self.encoder.words, count, self.logprobs, self.lengths)
        score_stream(store, self.encoder.words, count, self.logprobs, self.lengths)
        return 0

    cdef double total(self, Py_ssize_t sentence) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.encoder.starts[sentence] + 1, self.encoder.starts[sentence + 1]):
            total += self.logprobs[i]
        return total


@cython.freelist(16)
cdef class BaseState:
    """A context in a Python object. It starts empty."""

    def __cinit__(self):
        self.context = &NO_CONTEXT

    def __dealloc__(self):
        if self.order:
            PyMem_Free(self.context)

    cdef int grow(self, int order) except -1:
        cdef void* memory = PyMem_Realloc(self.context if self.order else NULL, context_size(order))
        if memory == NULL:
            raise MemoryError()
        self.context, self.order = <Context*>memory, order
        return 0

    cdef int compare(self, BaseState other) noexcept:
        cdef const Context* mine = self.context
        cdef const Context* theirs = other.context
        if mine.length != theirs.length:
            return mine.length - theirs.length
        return memcmp(mine.words, theirs.words, mine.length * sizeof(word_t)) or mine.history - theirs.history

    cdef Py_hash_t hash(self) noexcept:
        cdef uint64_t mixed = 0
        cdef int i
        for i in range(self.context.length):
            mixed = (mixed + self.context.words[i] + 1) * 0x9E3779B97F4A7C15ULL
        return <Py_hash_t>((mixed ^ mixed >> 32) >> 1)


@cython.final
cdef class State(BaseState):
    """What a model remembers of a history. States that are equal give equal scores from here on."""

    def __init__(self):
        raise TypeError("a State comes from model.start() or model.advance()")

    def __eq__(self, other):
        if not isinstance(other, State):
            return NotImplemented
        return self.fingerprint == (<State>other).fingerprint and self.compare(other) == 0

    def __hash__(self):
        return self.hash()

    def __reduce__(self):
        if not self.fingerprint:
            raise TypeError("a State comes from model.start() or model.advance()")
        words = [self.context.words[i] for i in range(self.context.length)]
        return _restore_state, (self.fingerprint, words, self.context.history)

    def __repr__(self):
        return f"<ngramc.State of {self.context.length} tokens>"


def _restore_state(uint64_t fingerprint, list words, int history):
    if len(words) >= MAX_ORDER or history < 0:
        raise ValueError("the pickled state is damaged")
    cdef State state = State.__new__(State)
    state.grow(1)
    for i, word in enumerate(words):
        state.context.words[i] = word
    state.fingerprint, state.context.length, state.context.history = fingerprint, len(words), history
    return state


cdef class Scorer:
    def __init__(self, Store store not None, Vocabulary vocabulary not None, TextRules rules not None):
        global scorers_made
        with cython.critical_section(Scorer):
            if self._store is not None:
                raise TypeError("a model cannot be changed")
            scorers_made += 1
            self._vocabulary, self._rules, self.serial, self._store = vocabulary, rules, scorers_made, store
        self._index = index_for(store)

    def __dealloc__(self):
        while take_from(&self.idle_buffers) is not None:
            pass

    cdef ScratchBuffers take_buffers(self):
        check_file(self, 0)
        cdef ScratchBuffers buffers = <ScratchBuffers>take_from(&self.idle_buffers)
        if buffers is not None:
            return buffers
        if self._store is None:
            raise TypeError("a model comes from Model.train() or Model.load()")
        return ScratchBuffers(self._rules, self._vocabulary, self._index)

    cdef int return_buffers(self, ScratchBuffers buffers) except -1:
        check_file(self, buffers.encoder.word_count)
        buffers.block.clear()
        if buffers.encoder.text.capacity + buffers.logprob_scratch.capacity <= MOST_KEPT_BYTES:
            put_into(&self.idle_buffers, buffers)
        return 0

    cdef ScratchBuffers score_one(self, object sentence, int framing):
        cdef ScratchBuffers buffers = self.take_buffers()
        cdef void* store = <void*>self._store  # passed without counting a reference
        buffers.block.add(sentence)
        if buffers.block.weight < GIL_CHARACTERS:
            buffers.score(<Store>store, buffers.block, framing)
        else:
            with nogil:
                buffers.score(self._store, buffers.block, framing)
        return buffers

    cdef double total_of(self, object sentence, int framing) except? -1:
        cdef ScratchBuffers buffers = self.score_one(sentence, framing)
        cdef double total = buffers.total(0)
        self.return_buffers(buffers)
        return total

    cdef word_t index_of(self, object token) except? 0:
        cdef word_t word, given
        if type(token) is str and self._store is not None:
            word = find_quickly(self, <str>token)
            if word != NO_WORD:
                return word
        elif type(token) is int and self._store is not None and self._vocabulary.holds_ids and 0 <= token < ID_LIMIT:
            given = token
            self._vocabulary.look_up_ids(&given, 1, &word)
            return word
        cdef ScratchBuffers buffers = self.take_buffers()
        buffers.block.add_token(token)
        buffers.encoder.run(buffers.block, LITERAL)
        word = buffers.encoder.words[1]
        self.return_buffers(buffers)
        return word

    cdef word_t find_normalised(self, str token) except? 0:
        """As `find_quickly`, for a token that the rules may respell."""
        cdef Text text
        cdef uint8_t spelling[8 * SHORT_TOKEN + 16]  # a character is written as 8 bytes, and a look-up reads 16 more
        cdef word_t word
        view_text(token, &text)
        if text.is_ascii and not _has_capital(&text):
            return self._vocabulary.find_quickly(token)
        if text.length > SHORT_TOKEN or self._vocabulary.holds_ids:
            return NO_WORD
        cdef Py_ssize_t length = self._rules.for_tokens._write(&text, spelling, False)
        if length < 0:
            return NO_WORD
        cdef Span span = Span(0, length)
        self._vocabulary.look_up(spelling, &span, 1, &word)
        return NO_WORD if word == self._vocabulary.unk else word

    cdef int read_context(self, Store store, object sentence, int framing, Context* context) except -1:
        cdef ScratchBuffers buffers = self.take_buffers()
        buffers.block.add(sentence)
        buffers.encoder.run(buffers.block, framing)
        context_after(store, buffers.encoder.words, buffers.encoder.word_count, context)
        return self.return_buffers(buffers)

    def score(self, sentence, bint bos=True, bint eos=True):
        """The log10 probability of a sentence, with <s> before it and </s> after it unless told not to."""
        return self.total_of(sentence, framing_for(bos, eos))

    def perplexity(self, sentence, bint bos=True, bint eos=True):
        """The perplexity of a sentence, over its tokens and </s>."""
        cdef ScratchBuffers buffers = self.score_one(sentence, framing_for(bos, eos))
        self._require_probabilities()
        cdef Py_ssize_t tokens = buffers.encoder.word_count - 1
        cdef double total = buffers.total(0)
        self.return_buffers(buffers)
        return pow(10, -total / tokens) if tokens else NAN

    def token_scores(self, sentence, bint bos=True, bint eos=True):
        """For each token and </s>: the token, its log10 probability, the n-gram length matched, and OOV."""
        cdef ScratchBuffers buffers = self.score_one(sentence, framing_for(bos, eos))
        cdef list scores = buffers.encoder.last_tokens(buffers.block)
        cdef Py_ssize_t i
        kind = TokenScore
        for i in range(len(scores)):
            score = PyType_GenericAlloc(<PyTypeObject*>kind, 4)
            _set_field(score, 0, scores[i])
            _set_field(score, 1, buffers.logprobs[i + 1])
            _set_field(score, 2, buffers.lengths[i + 1])
            _set_field(score, 3, buffers.encoder.words[i + 1] == self._vocabulary.unk)
            scores[i] = score
        self.return_buffers(buffers)
        return scores

    def logprob(self, token, context=()):
        """The log10 probability of a token after a context, in which markers are taken literally."""
        cdef Context before, after
        cdef int length
        cdef word_t word = self.index_of(token)
        cdef void* store = <void*>self._store  # passed without counting a reference
        self.read_context(<Store>store, context, LITERAL, &before)
        cdef float logprob = step(<Store>store, &before, word, &after, &length)
        check_file(self, 1)
        return -INFINITY if word == self._vocabulary.bos else logprob

    def prob(self, token, context=()):
        """The probability of a token after a context, in which markers are taken literally."""
        return pow(10, self.logprob(token, context))

    def __contains__(self, token):
        try:
            is_known = self.index_of(token) != self._vocabulary.unk
        except (TypeError, ValueError):
            return False
        check_file(self, 1)
        return is_known

    def start(self, bint bos=True):
        """The state before a sentence's first token, or with `bos=False` that of no context."""
        self.return_buffers(self.take_buffers())  # refuses a scorer that holds no model
        cdef State state = self.new_state()
        cdef word_t lead = LEAD | self._vocabulary.bos if bos else NO_WORD
        context_after(self._store, &lead, 1, state.context)
        check_file(self, 1)
        return state

    def advance(self, State state not None, token):
        """The log10 probability of a token after a state, and the state that follows."""
        cdef word_t word = self.index_of(token)
        cdef State following = self.new_state()
        cdef int length
        cdef void* store = <void*>self._store  # passed without counting a reference
        state = self.own_state(state)
        cdef float logprob = step(<Store>store, state.context, word, following.context, &length)
        check_file(self, 1)
        return -INFINITY if word == self._vocabulary.bos else logprob, following

    def advance_batch(self, states, tokens):
        """`advance` for each state with its own token: an array of log10 probabilities, and a list of states."""
        if isinstance(states, State) or isinstance(tokens, (str, bytes)):
            raise TypeError("advance_batch takes a list of states and a list of tokens; use advance for one")
        cdef list before = list(states)
        cdef ScratchBuffers buffers = self.take_buffers()
        # As one sentence, the tokens are looked up together.
        buffers.block.add(list(tokens.tolist() if hasattr(tokens, "tolist") else tokens))
        buffers.encoder.run(buffers.block, LITERAL)
        cdef const word_t* words = buffers.encoder.words + 1
        cdef Py_ssize_t i, size, start = 0, count = buffers.encoder.word_count - 1
        if len(before) != count:
            raise ValueError(f"there are {len(before)} states and {count} tokens; pass a token for each state")
        logprobs = np.empty(count, np.float64)
        cdef double* logprob = <double*>writable_address(logprobs, 0)
        cdef const Context* contexts[STEPS]
        cdef Context* following[STEPS]
        cdef list after = []
        cdef State state
        while start < count:
            size = min(count - start, <Py_ssize_t>STEPS)
            for i in range(size):
                given = before[start + i]
                if not isinstance(given, State):
                    raise TypeError(f"a state comes from start() or advance(), not a {type(given).__name__}")
                if (<State>given).scorer_serial != self.serial:
                    before[start + i] = given = self.own_state(<State>given)
                state = self.new_state()
                after.append(state)
                contexts[i], following[i] = (<State>given).context, state.context
            step_many(self._store, contexts, words + start, size, following, logprob + start)
            start += size
        for i in range(count):
            if words[i] == self._vocabulary.bos:
                logprob[i] = -INFINITY
        self.return_buffers(buffers)
        return logprobs, after

    cdef State own_state(self, State state):
        """The state, or for one that was unpickled or is from another copy of the model, its equal here."""
        if state.scorer_serial == self.serial:
            return state
        cdef State own = self.new_state()
        if state.fingerprint != self.fingerprint or not self.find_context(self._store, state, own.context):
            raise ValueError("this state belongs to another model; begin again with this model's start()")
        return own

    cdef State new_state(self):
        cdef State state = State.__new__(State)
        if not self.fingerprint:
            self.fingerprint = _fingerprint(self._store, self._vocabulary)
        writable_context(state, self)
        state.context.length = state.context.history = 0
        state.fingerprint = self.fingerprint
        return state

    cdef int find_context(self, Store store, BaseState state, Context* context) except -1:
        """Look up again the words of a state from another scorer. False if one is outside the vocabulary."""
        cdef int i
        for i in range(state.context.length):
            if state.context.words[i] >= self._vocabulary.size:
                return False
        context_after(store, state.context.words, state.context.length, context)
        context.history = min(state.context.history, self._store.order - 1)
        return True

    def tokenize(self, text):
        """The tokens that the model would score, before any becomes <unk>. No markers are added."""
        cdef ScratchBuffers buffers = self.take_buffers()
        tokens = buffers.encoder.tokenize(buffers.block, text)
        self.return_buffers(buffers)
        return tokens

    def _indices(self, sentence):
        """The word indices of a sentence's tokens, markers taken literally, and the tokens."""
        cdef ScratchBuffers buffers = self.take_buffers()
        tokens = buffers.encoder.tokenize(buffers.block, sentence)
        words = [buffers.encoder.words[i] for i in range(1, buffers.encoder.word_count)]
        self.return_buffers(buffers)
        return words, tokens

    def _check_file(self):
        """Raise OSError if the model's file is mapped and has changed."""
        if self._watch is not None:
            self._watch.check()

    def _require_probabilities(self):
        if self._store.fallback == STUPID:
            raise ValueError(Message(
                "stupid backoff's scores are not probabilities, so it has no perplexity; use ",
                Wording("score()", "`ngramc score`"), ", or another estimator, such as ", SMOOTH_AGAIN,
            ))


cdef inline bint _has_capital(const Text* ascii) noexcept:
    cdef Py_ssize_t i
    for i in range(ascii.length):
        if c"A" <= (<const char*>ascii.data)[i] <= c"Z":
            return True
    return False


cdef inline void _set_field(object record, Py_ssize_t index, object value) noexcept:
    Py_INCREF(value)
    PyTuple_SET_ITEM(record, index, value)


cdef uint64_t _fingerprint(Store store, Vocabulary vocabulary) except 0:
    """Tells models apart, by a sample of their unigrams, in any process."""
    cdef uint64_t mixed = store.order + (<uint64_t>vocabulary.size << 8)
    cdef Match match
    cdef word_t word
    for word in range(0, vocabulary.size, vocabulary.size // FINGERPRINT_WORDS + 1):
        match.position = 0
        store.prefetch_ngram(0, &word, &match)
        store.find_ngram(0, &word, &match)
        mixed = (mixed ^ mixed >> 32 ^ (<word_t*>&match.logprob)[0]) * 0x9E3779B97F4A7C15ULL
        if store.order > 1:
            mixed += (<word_t*>&match.backoff)[0] + (<uint64_t>match.begin << 32)
    return (mixed ^ vocabulary.digest()) | 1


cdef object _token_counts(ScratchBuffers buffers):
    cdef Py_ssize_t i
    counts = np.empty(buffers.encoder.sentence_count, np.int64)
    cdef int64_t* count = <int64_t*>writable_address(counts, 0)
    for i in range(buffers.encoder.sentence_count):
        count[i] = buffers.encoder.starts[i + 1] - buffers.encoder.starts[i] - 1
    return counts


cdef object _totals(Scorer scorer, ScratchBuffers buffers, Block block, int framing):
    cdef Py_ssize_t i
    cdef double* totals
    with nogil:
        buffers.score(scorer._store, block, framing)
        totals = <double*>reserve(buffers.total_scratch, buffers.encoder.sentence_count * sizeof(double))
        for i in range(buffers.encoder.sentence_count):
            totals[i] = buffers.total(i)
    scores = np.empty(buffers.encoder.sentence_count, np.float64)
    memcpy(writable_address(scores, 0), totals, buffers.encoder.sentence_count * sizeof(double))
    return scores


def block_totals(Scorer scorer not None, Block block not None, int framing):
    """Each sentence's log10 probability, and its number of scored tokens."""
    cdef ScratchBuffers buffers = scorer.take_buffers()
    scores, counts = _totals(scorer, buffers, block, framing), _token_counts(buffers)
    scorer.return_buffers(buffers)
    return scores, counts


def few_totals(Scorer scorer not None, sentences, bint bos, bint eos):
    """Each sentence's log10 probability, for little more than the cost of `score`; None unless it is a short list."""
    cdef Py_ssize_t size = 0
    if type(sentences) is not list and type(sentences) is not tuple:
        return None
    for sentence in sentences:
        if type(sentence) is not str and type(sentence) is not list:
            return None
        size += len(sentence) + 1
        if size > FEW_CHARACTERS:
            return None
    cdef ScratchBuffers buffers = scorer.take_buffers()
    buffers.block.fill(sentences, PY_SSIZE_T_MAX, 0)
    scores = _totals(scorer, buffers, buffers.block, framing_for(bos, eos))
    scorer.return_buffers(buffers)
    return scores


def block_token_scores(Scorer scorer not None, Block block not None, int framing):
    """Each scored token's log10 probability, match length and OOV flag; each sentence's number of them."""
    cdef ScratchBuffers buffers = scorer.take_buffers()
    with nogil:
        buffers.score(scorer._store, block, framing)
    cdef Py_ssize_t i, kept = 0, count = buffers.encoder.word_count - buffers.encoder.sentence_count
    cdef word_t unk = scorer._vocabulary.unk
    cdef const word_t* words = buffers.encoder.words
    logprobs, lengths, oovs = np.empty(count, np.float64), np.empty(count, np.uint8), np.empty(count, np.bool_)
    cdef double* logprob = <double*>writable_address(logprobs, 0)
    cdef uint8_t* length = <uint8_t*>writable_address(lengths, 0)
    cdef uint8_t* oov = <uint8_t*>writable_address(oovs, 0)
    with nogil:
        for i in range(buffers.encoder.word_count):
            if words[i] < LEAD:
                logprob[kept], length[kept], oov[kept] = buffers.logprobs[i], buffers.lengths[i], words[i] == unk
                kept += 1
    counts = _token_counts(buffers)
    scorer.return_buffers(buffers)
    return logprobs, lengths, oovs, counts


cdef inline int64_t _count_equal(const uint8_t* values, Py_ssize_t count, uint8_t value) noexcept nogil:
    # A counter as narrow as the values lets the compiler use whole vectors.
    cdef Py_ssize_t i, start
    cdef int64_t total = 0
    cdef uint8_t found
    for start in range(0, count, 240):
        found = 0
        for i in range(start, min(start + 240, count)):
            found += values[i] == value
        total += found
    return total


def block_summary(Scorer scorer not None, Block block not None, int framing):
    """A block's `Totals`, its number of sentences, and its number of matches of each length."""
    cdef ScratchBuffers buffers = scorer.take_buffers()
    cdef int64_t matches[MAX_ORDER + 1]
    cdef double possible = 0, impossible = 0, unknown = 0
    cdef float zero_logprob = ZERO_LOGPROB
    cdef Py_ssize_t i, count, zero_probs = 0, oovs = 0
    cdef word_t unk = scorer._vocabulary.unk
    cdef const word_t* words
    cdef uint8_t* lengths
    cdef int length
    with nogil:
        buffers.score(scorer._store, block, framing)
        words, lengths, count = buffers.encoder.words, buffers.lengths, buffers.encoder.word_count
        for i in range(buffers.encoder.sentence_count):
            buffers.logprobs[buffers.encoder.starts[i]] = lengths[buffers.encoder.starts[i]] = 0
        for i in range(count):
            if words[i] == unk:
                unknown += buffers.logprobs[i]
                oovs += 1
            elif buffers.logprobs[i] <= zero_logprob:
                impossible += buffers.logprobs[i]
                zero_probs += 1
            else:
                possible += buffers.logprobs[i]
        for length in range(1, scorer._store.order + 1):
            matches[length] = _count_equal(lengths, count, length)
    sentences = buffers.encoder.sentence_count
    scorer.return_buffers(buffers)
    totals = Totals(possible, impossible, unknown, zero_probs, oovs)
    return totals, sentences, [matches[i + 1] for i in range(scorer._store.order)]

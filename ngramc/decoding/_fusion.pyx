"""The language model's part of a hypothesis's score.

A word adds alpha * ln(10) * (its log10 probability, plus `unknown_offset` if the model lacks it) + beta.
"""

cimport cython
from libc.math cimport INFINITY, M_LN10
from libc.string cimport memcpy, memset

from .._runtime.base cimport LEAD, NO_NODE, NO_WORD, reserve, writable_address
from .._scoring.kernel cimport context_after, context_size, step
from .._scoring.scorer cimport Scorer
from .._text.vocabulary cimport Span
from ._lexicon cimport ROOT, Prefix, follow

import numpy as np

cdef enum:
    LONGEST_WORD = 256  # bytes; only for a model that holds hashes in place of words
    USUAL_WORD = 6      # letters; an unknown word that runs on past this is likely to be several
    LETTER = -1         # the log10 probability guessed for a letter that no lexicon accounts for
    IMPOSSIBLE = -99    # the log10 probability of what the model rules out, so that some hypothesis always remains


@cython.final
cdef class Alphabet:
    """What each label means to a model. See `_units.Units`."""

    def __cinit__(self, Scorer scorer not None, labels, units):
        cdef Label* label
        cdef bytes spelling
        self.store, self.vocabulary, self.lexicon = scorer._store, scorer._vocabulary, units.lexicon
        self.size, self.texts = len(labels), [each.text for each in labels]
        self.scores_labels, self.space = units.tokens is not None, NO_WORD if units.space is None else units.space
        self.owned = [np.empty(self.size * sizeof(Label), np.uint8)]
        self.labels = <Label*>writable_address(self.owned[0], 0)
        for i, each in enumerate(labels):
            spelling = units.spell(each.text)
            tokens = np.array(units.tokens[i] if self.scores_labels else [], np.uint32)
            self.owned += spelling, tokens
            label = self.labels + <size_t>i
            label.spelling, label.byte_count, label.letters = spelling, len(spelling), len(each.text)
            label.tokens, label.token_count = <word_t*>writable_address(tokens, 0), len(tokens)
            label.starts_word, label.stands_alone = each.starts_word, each.stands_alone
            label.is_blank = not each.text and not each.starts_word


def unigram_logprobs(Scorer scorer not None):
    """By word index. Unlike `Model.distribution`, it works on a store that holds only hashes."""
    logprobs = np.empty(scorer._vocabulary.size, np.float32)
    cdef float* logprob = <float*>writable_address(logprobs, 0)
    cdef word_t word
    for word in range(scorer._vocabulary.size):
        logprob[word] = _unigram(scorer._store, word)
    return logprobs


cdef double _unigram(Store store, word_t word) noexcept:
    cdef Context empty, after
    cdef int length
    context_after(store, &word, 0, &empty)
    return _finite(step(store, &empty, word, &after, &length))


cdef inline double _finite(double logprob) noexcept nogil:
    return logprob if -INFINITY < logprob < INFINITY else IMPOSSIBLE


@cython.final
cdef class Fusion:
    """Scores the hypotheses of one search. At first it holds context 0, which is the start of a sentence."""

    def __cinit__(self, Alphabet alphabet not None, options, Lexicon hotwords, Scratch emissions not None):
        self.alphabet, self.hotwords, self.emissions = alphabet, hotwords, emissions
        self.alpha, self.beta, self.unknown_offset = options.alpha * M_LN10, options.beta, options.unk_score_offset
        self.hotword_weight = options.hotword_weight
        self.unknown_estimate = self.alpha * (_unigram(alphabet.store, alphabet.vocabulary.unk) + self.unknown_offset)
        self.contexts, self.spare_contexts = Scratch(), Scratch()
        reserve(self.contexts, FIRST_BYTES)
        reserve(self.spare_contexts, FIRST_BYTES)
        self.context_count, self.context_bytes = 1, (context_size(alphabet.store.order) + 7) // 8 * 8
        cdef word_t lead = LEAD | alphabet.vocabulary.bos
        context_after(alphabet.store, &lead, 1, self.context(0))

    cdef inline Context* context(self, size_t index) noexcept nogil:
        return <Context*>(<char*>self.contexts.data + index * self.context_bytes)

    cdef int add_token(self, Hypothesis* hypothesis, word_t word, bint is_hot) except -1 nogil:
        cdef int i
        reserve(self.contexts, (self.context_count + 1) * self.context_bytes)
        cdef Context* after = self.context(self.context_count)
        cdef double logprob = _finite(step(self.alphabet.store, self.context(hypothesis.context), word, after, &i))
        hypothesis.context = self.context_count
        self.context_count += 1
        hypothesis.logprob += logprob
        if word == self.alphabet.vocabulary.unk and not is_hot:
            logprob += self.unknown_offset
        hypothesis.bonus += self.alpha * logprob
        hypothesis.recent = after.history
        for i in range(after.length):
            hypothesis.recent = mix(hypothesis.recent, <uint64_t>after.words[i] << 8 | 0xFF)
        return 0

    cdef word_t unfinished_word(self, const Hypothesis* hypothesis) except? 0 nogil:
        cdef word_t word = self.alphabet.vocabulary.unk
        if self.alphabet.lexicon is not None:
            if hypothesis.prefix != NO_NODE and self.alphabet.lexicon.prefixes[hypothesis.prefix].word != NO_WORD:
                word = self.alphabet.lexicon.prefixes[hypothesis.prefix].word
            return word
        # Spell it from its last label back.
        cdef uint8_t spelling[LONGEST_WORD + 16]
        cdef Span span = Span(LONGEST_WORD, LONGEST_WORD)
        cdef const Emission* emissions = <Emission*>self.emissions.data
        cdef uint32_t at = hypothesis.emission, letters = hypothesis.letters
        cdef const Label* label = self.alphabet.labels + hypothesis.last if hypothesis.is_new else NULL
        memset(spelling + LONGEST_WORD, 0, 16)
        while letters:
            if label == NULL:
                label, at = self.alphabet.labels + emissions[at].label, emissions[at].previous
            if label.byte_count > span.start:
                return word
            span.start -= label.byte_count
            memcpy(spelling + span.start, label.spelling, label.byte_count)
            letters, label = letters - label.letters, NULL
        self.alphabet.vocabulary.look_up(spelling, &span, 1, &word)
        return word

    cdef int end_word(self, Hypothesis* hypothesis) except -1 nogil:
        if not hypothesis.letters:
            return 0
        cdef node_t hot = hypothesis.hot_prefix
        cdef bint is_hot = self.hotwords is not None and hot != NO_NODE and self.hotwords.prefixes[hot].word != NO_WORD
        if not self.alphabet.scores_labels:
            self.add_token(hypothesis, self.unfinished_word(hypothesis), is_hot)
        hypothesis.bonus += self.beta + is_hot * self.hotword_weight
        hypothesis.letters, hypothesis.prefix = 0, ROOT
        if is_hot:
            hypothesis.hot_prefix = ROOT
        return 0

    cdef int add_letters(self, Hypothesis* hypothesis, const Label* label) except -1 nogil:
        cdef uint32_t i
        cdef node_t hot
        if hypothesis.is_after_space and self.alphabet.space != NO_WORD:
            self.add_token(hypothesis, self.alphabet.space, False)  # only now, since a text does not end in a space
        if self.hotwords is not None:
            hot = follow(self.hotwords, hypothesis.hot_prefix, label.spelling, label.byte_count)
            if hot == NO_NODE and not hypothesis.letters:  # without spaces, a hotword may start at any character
                hot = follow(self.hotwords, ROOT, label.spelling, label.byte_count)
            hypothesis.hot_prefix = hot
        if self.alphabet.lexicon is not None:
            hypothesis.prefix = follow(self.alphabet.lexicon, hypothesis.prefix, label.spelling, label.byte_count)
        for i in range(label.byte_count):
            hypothesis.text = mix(hypothesis.text, label.spelling[i] | hypothesis.is_after_space << 8)
            hypothesis.is_after_space = False
            if not self.alphabet.scores_labels:
                hypothesis.recent = mix(hypothesis.recent, label.spelling[i])
        hypothesis.letters += label.letters
        hypothesis.has_text = True
        return 0

    cdef inline double estimate(self, const Hypothesis* hypothesis) noexcept nogil:
        """What the unfinished word is likely to add. It only guides pruning, and is no part of a final score."""
        cdef const Prefix* hot
        if self.hotwords is not None and hypothesis.hot_prefix != NO_NODE and hypothesis.hot_prefix != ROOT:
            hot = self.hotwords.prefixes + hypothesis.hot_prefix
            return self.hotword_weight * hot.length / -hot.best  # its share of the shortest hotword
        if self.alphabet.scores_labels or not hypothesis.letters:
            return 0
        if self.alphabet.lexicon is None:
            return self.alpha * LETTER * hypothesis.letters
        if hypothesis.prefix == NO_NODE:
            return self.unknown_estimate + self.alpha * LETTER * max(<double>hypothesis.letters - USUAL_WORD, 0)
        return max(self.alpha * self.alphabet.lexicon.prefixes[hypothesis.prefix].best, self.unknown_estimate)

    cdef int add_label(self, Hypothesis* hypothesis, const Label* label) except -1 nogil:
        cdef uint32_t i
        if label.starts_word:
            hypothesis.is_after_space, hypothesis.hot_prefix = hypothesis.has_text, ROOT
        if label.letters:
            self.add_letters(hypothesis, label)
        for i in range(label.token_count):
            self.add_token(hypothesis, label.tokens[i], False)
        if label.stands_alone:
            self.end_word(hypothesis)
        hypothesis.score = hypothesis.acoustic + hypothesis.bonus + self.estimate(hypothesis)
        return 0

    cdef int end_text(self, Hypothesis* hypothesis) except -1 nogil:
        self.end_word(hypothesis)
        self.add_token(hypothesis, self.alphabet.vocabulary.eos, False)
        hypothesis.score = hypothesis.acoustic + hypothesis.bonus
        return 0

    cdef int keep_contexts(self, Hypothesis* beam, size_t count) except -1 nogil:
        if self.context_count < 4 * count + 32:
            return 0
        cdef char* kept = <char*>reserve(self.spare_contexts, count * self.context_bytes)
        cdef size_t i
        for i in range(count):
            memcpy(kept + i * self.context_bytes, self.context(beam[i].context), self.context_bytes)
            beam[i].context = i
        memcpy(self.contexts.data, kept, count * self.context_bytes)
        self.context_count = count
        return 0

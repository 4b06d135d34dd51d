"""The distribution of the next word, its best few, and how often those are right."""

cimport cython
from libc.math cimport INFINITY

from ..base cimport LEAD, NO_WORD, address, from_log, node_t, word_t, writable_address
from ..text.block cimport Block
from ..text.encoder cimport AS_CORPUS, LITERAL
from ..scoring.kernel cimport Context, context_after, step
from .ranking cimport Candidate, Ranking, Wanted
from ..scoring.scorer cimport Desk, Scorer, framing_for
from ..stores.store cimport SPAN, STUPID
from .tiers cimport Tier, flattened, is_possible

import numpy as np


cdef void _write_tier(Runs runs, const Tier* tier, double scale, double* probabilities) noexcept nogil:
    cdef word_t words[SPAN]
    cdef float logprobs[SPAN]
    cdef node_t i, size, begin = tier.context.begin
    while begin < tier.context.end:
        size = min(tier.context.end - begin, <node_t>SPAN)
        runs.store.read(tier.depth, begin, begin + size, words, logprobs)
        for i in range(size):
            if words[i] != NO_WORD:
                probabilities[words[i]] = (
                    scale * from_log(flattened(tier, logprobs[i])) if is_possible(logprobs[i]) else 0
                )
        begin += size


cdef inline double _scale(const Tier* tier, double total) noexcept nogil:
    # A float's range keeps the product with any stored probability from being NaN.
    return min(from_log(tier.offset) / total, 1e38)


cdef object _unigram_row(Predictor self, const Tier* tier):
    row = self.unigram_rows.get(tier.is_flat)
    if row is None:
        row = np.zeros(self.runs.size)
        _write_tier(self.runs, tier, 1, <double*>writable_address(row, 0))
        row = self.unigram_rows.setdefault(tier.is_flat, row)
    return row


@cython.final
cdef class Predictor:
    def __cinit__(self, Ranker ranker not None):
        self.runs, self.ranker, self.unigram_rows = ranker.runs, ranker, {}
        self.masses = Masses(self.runs, 1) if self.runs.store.fallback == STUPID else None

    cdef double total(self, const Tiers* tiers) except? -1 nogil:
        if self.masses is None:
            return 1
        cdef double total = self.masses.before(tiers, 0, -INFINITY, 0)
        total += from_log(self.runs.logprob_of(tiers, self.runs.eos))
        total += from_log(self.runs.logprob_of(tiers, self.runs.unk))
        return total if 0 < total < INFINITY else 1

    def distribution(self, Scorer scorer not None, sentence):
        cdef Context context
        cdef Tiers tiers
        scorer.read_context(sentence, LITERAL, &context)
        self.runs.lay_out(&context, context.length, False, &tiers)
        cdef int i, above_unigrams = tiers.count
        cdef const double* unigrams = NULL
        if tiers.count and tiers.tier[tiers.count - 1].depth == 0:
            above_unigrams -= 1
            unigrams = <const double*>address(_unigram_row(self, tiers.tier + above_unigrams), 0)
        result = np.empty(self.runs.size) if unigrams else np.zeros(self.runs.size)
        cdef double* probabilities = <double*>writable_address(result, 0)
        cdef double scale, total
        cdef size_t word
        with nogil:
            total = self.total(&tiers)
            if unigrams:
                scale = _scale(tiers.tier + above_unigrams, total)
                for word in range(self.runs.size):
                    probabilities[word] = scale * unigrams[word]
            for i in range(above_unigrams - 1, -1, -1):
                _write_tier(self.runs, tiers.tier + i, _scale(tiers.tier + i, total), probabilities)
            probabilities[self.runs.bos] = 0
        return result

    def predict(self, Scorer scorer not None, prompt, bint bos, size_t k, word_t first, word_t count, bint eos):
        """The best k of the `count` words from `first`, and of </s> if it is wanted."""
        cdef Context context
        cdef Tiers tiers
        cdef Ranking ranking
        cdef Candidate candidate
        if <size_t>first + count > self.runs.size:
            raise IndexError("the words are outside the vocabulary")
        scorer.read_context(prompt, framing_for(bos, False), &context)
        self.runs.lay_out(&context, context.length, False, &tiers)
        self.ranker.start(&ranking, &tiers, Wanted(first, count, eos))
        cdef double probability, total = self.total(&tiers)
        cdef list best = []
        while <size_t>len(best) < k and self.ranker.take(&ranking, &candidate):
            # Worked out as in `distribution`, so that the two agree to the last bit.
            probability = _scale(tiers.tier + candidate.tier, total) * from_log(candidate.stored)
            best.append((self.runs.lexicon.token(candidate.word), probability))
        return best

    def hits(self, Scorer scorer not None, Block block not None, size_t k):
        """How many of a block's tokens are the best prediction, and how many are among the best k."""
        cdef Desk desk = scorer.take_desk()
        cdef Context contexts[2]
        cdef Context* context = contexts
        cdef Context* following = contexts + 1
        cdef Py_ssize_t i, at_one = 0, at_k = 0
        cdef size_t rank
        cdef word_t word
        cdef int length
        with nogil:
            desk.encoder.run(block, AS_CORPUS)
            for i in range(desk.encoder.word_count):
                word = desk.encoder.words[i]
                if word >= LEAD:
                    context_after(self.runs.store, &word, 1, context)
                    continue
                rank = _rank(self, context, word, k)
                at_one += rank == 0
                at_k += rank < k
                step(self.runs.store, context, word, following, &length)
                context, following = following, context
        scorer.return_desk(desk)
        return at_one, at_k


cdef size_t _rank(Predictor self, const Context* context, word_t word, size_t k) except? 0 nogil:
    """A word's place among the predictions, from 0, or k if it is not among the best k."""
    cdef Tiers tiers
    cdef Ranking ranking
    cdef Candidate candidate
    cdef size_t rank = 0
    if word == self.runs.unk:
        return k
    self.runs.lay_out(context, context.length, False, &tiers)
    self.ranker.start(&ranking, &tiers, Wanted(0, self.runs.size, True))
    while rank < k and self.ranker.take(&ranking, &candidate):
        if candidate.word == word:
            return rank
        rank += 1
    return k

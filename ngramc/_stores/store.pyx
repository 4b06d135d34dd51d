"""The narrow interface through which queries reach any layout of n-grams."""

from .._runtime.base cimport MAX_ORDER


cdef class Store:
    def check(self):
        """Raise ValueError unless it is safe to walk the store. Scoring is safe without this."""

    def as_trie(self):
        """The n-grams as a checked Trie, for work on a whole model."""
        raise NotImplementedError

    def backoff_of(self, list ngram not None):
        """The log10 backoff of an n-gram of valid word indices: 0 at the top order, and None if it is not stored."""
        cdef word_t words[MAX_ORDER]
        cdef Match match = Match(0, 0, 0, 0, 0, 0)
        cdef int depth
        if not 1 <= len(ngram) <= self.order:
            raise IndexError(f"the store has no n-grams of {len(ngram)} words")
        for depth in range(len(ngram)):
            words[depth], match.position = ngram[depth], depth
            self.prefetch_ngram(depth, words, &match)
            if not self.find_ngram(depth, words, &match):
                return None
        return match.backoff if len(ngram) < self.order else 0.0

    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        pass

    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        return False

    cdef Py_ssize_t find_many(self, int depth, const word_t* words, Match* matches, Py_ssize_t count) noexcept nogil:
        cdef Match pair[2]  # the suffix, where `find_ngram` may look for it, and the look-up
        cdef Py_ssize_t i, kept = 0
        for i in range(count):
            self.prefetch_ngram(depth, words, matches + i)
        for i in range(count):
            pair[0] = pair[1] = matches[i]
            if self.find_ngram(depth, words, pair + 1):
                matches[kept] = pair[1]
                kept += 1
        return kept

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        pass

    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil:
        pass

    cdef void describe(self, int depth, node_t node, Match* match) noexcept nogil:
        pass

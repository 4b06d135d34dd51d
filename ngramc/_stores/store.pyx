"""The narrow interface through which queries reach any layout of n-grams."""


cdef class Store:
    def check(self):
        """Raise ValueError unless it is safe to walk the store. Scoring is safe without this."""

    def as_trie(self):
        """The n-grams as a checked Trie, for work on a whole model."""
        raise NotImplementedError

    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        pass

    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        return False

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        pass

    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil:
        pass

    cdef void describe(self, int depth, node_t node, Match* match) noexcept nogil:
        pass

"""The narrow interface through which queries reach any layout of n-grams."""


cdef class Store:
    def check(self):
        """Raise ValueError unless it is safe to walk the store. Scoring is safe without this."""

    def as_trie(self):
        """The n-grams as a checked Trie, for work on a whole model."""
        raise NotImplementedError

    cdef Py_ssize_t extend(
        self, int depth, const word_t* words, Match* matches, Py_ssize_t count
    ) noexcept nogil:
        return 0

    cdef void hint(self, int depth, const word_t* words, const Match* match) noexcept nogil:
        pass

    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil:
        pass

    cdef void fetch(self, int depth, node_t node, Match* match) noexcept nogil:
        pass

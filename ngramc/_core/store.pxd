from libc.stdint cimport uint32_t

from .base cimport node_t, word_t


cdef struct Match:
    # An n-gram that a store holds.
    uint32_t position  # of its last word, in the stream being scored
    node_t node
    node_t begin       # its children in the next level, holes included; meaningless at the top order
    node_t end
    float logprob
    float backoff      # meaningless at the top order


cpdef enum Fallback:
    # What a word scores when the n-gram with its whole context is absent.
    BACKOFF   # the longest match, times the weights of the longer contexts: as in ARPA
    STUPID    # the longest match, times a fixed factor for each word of context dropped
    ADDITIVE  # the context's own "backoff", or a fixed value if the context is absent too


cdef class Store:
    # A level's `depth` is its order less one. Every prefix and every suffix of a stored n-gram is stored.
    cdef readonly int order
    cdef readonly Fallback fallback
    cdef readonly float fallback_value

    # Each match holds a context, and the position of the word to follow it. Replace those that the level
    # holds by the longer n-gram, drop the others, and return how many are left. Depth 0 reads no context.
    cdef Py_ssize_t extend(
        self, int depth, const word_t* words, Match* matches, Py_ssize_t count
    ) noexcept nogil
    # Start the memory reads that extending one match will need.
    cdef void hint(self, int depth, const word_t* words, const Match* match) noexcept nogil

    # For stores that can be listed. A hole's word is NO_WORD.
    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil
    cdef void fetch(self, int depth, node_t node, Match* match) noexcept nogil

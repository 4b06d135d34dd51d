cimport cython
from libc.stdint cimport uint32_t

from .._runtime.base cimport Scratch, word_t
from .._stores.trie cimport Node


cdef struct Group:
    # The items that pass through one node.
    uint32_t start
    uint32_t size


@cython.final
cdef class Frontier:
    # The deepest level of a trie under construction. An item is a key over a reference into the source.
    cdef Scratch items, spare_items, groups
    cdef size_t item_count, group_count


cdef class Source:
    cdef readonly int order
    cdef readonly object references  # grouped by first word
    cdef readonly object starts      # where each word's references start
    cdef const uint32_t* reference_data
    cdef const uint32_t* start_data

    cdef int seed(self, word_t first, word_t stop, Frontier frontier) except -1 nogil
    # Give each item the key of its word at this depth, or of NO_WORD if it has none.
    cdef int extend(self, int depth, Frontier frontier) except -1 nogil
    # Put 64 bits, a count or a logprob and a backoff, in each group's node.
    cdef void set_values(self, int depth, Frontier frontier, Node* nodes) noexcept nogil

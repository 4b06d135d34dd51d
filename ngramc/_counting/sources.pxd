cimport cython
from libc.stdint cimport uint32_t

from .._runtime.base cimport Scratch, word_t
from .._stores.trie cimport Node


cdef struct Group:
    # A range of the frontier's items: those that begin with one node's n-gram.
    uint32_t start
    uint32_t size


@cython.final
cdef class Frontier:
    # The deepest level built so far, with a group for each node. An item is one occurrence of an n-gram: the key of
    # its current word in the high 32 bits, and its reference in the low. In the text "a b a c", the group of "a"
    # has the references 0 and 2. `extend` keys them by b and c, and sorting splits them into "a b" and "a c".
    cdef Scratch items, spare_items, groups
    cdef size_t item_count, group_count


cdef class Source:
    # A reference says where an occurrence is in the source: a position in a stream, a row or a node.
    cdef readonly int order
    cdef readonly object references  # grouped by first word
    cdef readonly object starts      # where each word's references start
    cdef const uint32_t* reference_data
    cdef const uint32_t* start_data

    # Start the frontier with a group for each unigram from `first` to `stop`.
    cdef int seed(self, word_t first, word_t stop, Frontier frontier) except -1 nogil
    # Give each item the key of its word at this depth, or of NO_WORD if it has none.
    cdef int extend(self, int depth, Frontier frontier) except -1 nogil
    # Give each group's node its payload: 64 bits that hold a count, or a logprob and a backoff.
    cdef void set_values(self, int depth, Frontier frontier, Node* nodes) noexcept nogil

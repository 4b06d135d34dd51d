cimport cython
from libc.stdint cimport uint32_t, uint64_t

from .._runtime.base cimport MAX_ORDER, node_t, word_t
from .store cimport Match, Store

# A forward trie with one array a level; store.pxd defines the terms. Unigrams are indexed by word. A node's run
# of children ends where the next node's begins. A run is sorted by key, a hash of the word. One longer than
# WINDOW has holes, so that each word sits at or soon after its home slot: about key / 2**32 of the way along.

cdef struct Node:
    word_t word  # NO_WORD in a hole
    float logprob
    float backoff       # the top level stores neither this
    node_t first_child  # nor this


cdef enum:
    WINDOW = 4         # slots compared at once; runs this short have no holes
    END_NODES = 2 * WINDOW  # holes after a level's last node, so that a window never leaves the array
    NODE_CELLS = 4
    TOP_CELLS = 2


cdef struct Level:
    uint32_t* cells
    node_t size
    uint32_t width  # uint32 cells in a node


@cython.final
cdef class Trie(Store):
    cdef readonly tuple arrays
    cdef Level levels[MAX_ORDER]
    cdef public bint is_checked

    cdef const Level* level(self, int depth) except NULL


cdef inline Node* node_at(const Level* level, size_t node) noexcept nogil:
    return <Node*>(level.cells + node * level.width)


cdef inline uint32_t key_of(word_t word) noexcept nogil:
    # A reversible hash, in which NO_WORD sorts last.
    return (word + 1U) * 0x9E3779B1U - 1U


cdef inline word_t word_of(uint32_t key) noexcept nogil:
    return (key + 1U) * 0x0E8B2F51U - 1U


cdef inline node_t home_of(uint32_t key, node_t slots) noexcept nogil:
    # The last slots of a run are no key's home, which leaves room for words that collisions displace.
    cdef node_t homes = slots - min(slots, <node_t>(WINDOW - 1)) - (slots >> 6)
    return <node_t>(<uint64_t>key * homes >> 32)

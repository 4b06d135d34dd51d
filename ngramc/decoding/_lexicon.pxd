cimport cython
from libc.stdint cimport uint32_t, uint8_t

from .._runtime.base cimport NO_NODE, node_t, word_t

cdef enum:
    ROOT = 0


cdef struct Prefix:
    # Prefixes are numbered breadth first, so the children of one end where those of the next start.
    node_t first_child
    uint32_t length  # in bytes
    word_t word      # that it spells, or NO_WORD
    float best       # the highest value of the words that start with it


@cython.final
cdef class Lexicon:
    cdef object arrays
    cdef Prefix* prefixes
    cdef uint8_t* last_bytes


cdef inline node_t follow(Lexicon lexicon, node_t node, const uint8_t* text, size_t length) noexcept nogil:
    """The prefix that is `text` longer, or NO_NODE if no word starts so."""
    cdef node_t end
    cdef size_t i
    if node == NO_NODE:
        return NO_NODE
    for i in range(length):
        node, end = lexicon.prefixes[node].first_child, lexicon.prefixes[node + 1].first_child
        while node < end and lexicon.last_bytes[node] != text[i]:
            node += 1
        if node == end:
            return NO_NODE
    return node

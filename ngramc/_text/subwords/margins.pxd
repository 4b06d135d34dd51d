cimport cython
from libc.stdint cimport uint32_t, uint64_t, uint8_t

from ..._runtime.base cimport Scratch


cdef struct Edge:
    # An edge of a trie of the pieces' bytes, in a hash table. Its place there names the node that it leads to.
    uint32_t key  # from the node before and the byte; 0 in an empty slot
    float cost    # of the piece that ends here: its score, negated. Infinite if none does


cdef struct Margin:
    float cost        # of the word's best segmentation
    float safe_total  # while a sentence's cost is below this, rounding cannot make another one win


@cython.final
cdef class Margins:
    cdef object table
    cdef Edge* edges
    cdef uint64_t slot_count
    cdef double unknown_cost

    cdef int measure(
        self, const uint8_t* pieces, size_t size, Scratch scratch, Margin* margin
    ) except -1 nogil

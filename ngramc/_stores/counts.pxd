cimport cython
from libc.stdint cimport uint8_t

from .._runtime.base cimport count_t, node_t

cpdef enum:
    LARGE = 255  # in `small`, means that the count is in `large_values`


@cython.final
cdef class Counts:
    # The counts of one level. Nearly all fit a byte: [3, 900, 1] is stored as
    # small = [3, LARGE, 1], large_nodes = [1], large_values = [900].
    cdef readonly object small, large_nodes, large_values
    cdef const uint8_t* bytes
    cdef const node_t* nodes  # ascending
    cdef const count_t* values
    cdef size_t size, large_size


cdef inline count_t count_at(Counts counts, size_t node) noexcept nogil:
    if counts.bytes[node] != LARGE:
        return counts.bytes[node]
    cdef size_t low = 0, high = counts.large_size, middle
    while low < high:
        middle = (low + high) // 2
        if counts.nodes[middle] < node:
            low = middle + 1
        else:
            high = middle
    return counts.values[low] if low < counts.large_size else LARGE

"""Find and copy lines in undecoded bytes."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp, memcpy

from .._core.base cimport address, writable_address

import numpy as np


def line_starts(bytes data not None, Py_ssize_t count, bytes lf not None, bytes cr not None):
    """0, and the offset after each of the first `count` line ends. `lf` and `cr` are one code unit each."""
    offsets = np.zeros(count + 1, np.intp)
    cdef Py_ssize_t* starts = <Py_ssize_t*>writable_address(offsets, sizeof(Py_ssize_t))
    cdef const char* text = data
    cdef Py_ssize_t width = len(lf), size = len(data), found = 0, start = 0, next_lf = -1, next_cr = -1
    while found < count:
        if next_lf < start:
            next_lf = _find(text, start, size, lf, width)
        if next_cr < start:
            next_cr = _find(text, start, size, cr, width)
        if next_lf == next_cr:  # neither is left
            break
        start = width + (next_cr if next_cr + width < next_lf or next_lf == size else next_lf)
        found += 1
        starts[found] = start
    return offsets[:found + 1]


cdef inline Py_ssize_t _find(
    const char* text, Py_ssize_t start, Py_ssize_t size, const char* unit, Py_ssize_t width
) noexcept nogil:
    """The offset of the next such code unit, or `size`."""
    cdef const char* match
    if width == 1:
        match = <const char*>memchr(text + start, unit[0], size - start)
        return match - text if match else size
    while start + width <= size:
        if memcmp(text + start, unit, width) == 0:
            return start
        start += width
    return size


def chosen_lines(bytes data not None, starts, keep):
    """The lines for which `keep` is true. `starts` has one more entry, which ends the last line."""
    cdef Py_ssize_t line, size = 0, count = len(keep)
    cdef const Py_ssize_t* edges = <const Py_ssize_t*>address(starts, (count + 1) * sizeof(Py_ssize_t))
    cdef const uint8_t* wanted = <const uint8_t*>address(keep, count)
    for line in range(count):
        if not 0 <= edges[line] <= edges[line + 1] <= len(data):
            raise ValueError("the lines do not lie in the data")
        size += (wanted[line] != 0) * (edges[line + 1] - edges[line])
    cdef bytes chosen = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = chosen
    for line in range(count):
        if wanted[line]:
            memcpy(out, <const char*>data + edges[line], edges[line + 1] - edges[line])
            out += edges[line + 1] - edges[line]
    return chosen

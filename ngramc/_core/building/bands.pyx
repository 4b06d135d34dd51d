"""Divide a table's rows among bands. `numbers` has a byte for each word: the band of the rows that it opens."""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from ..base cimport address, word_t, writable_address

cpdef enum:
    BANDS = 16


def band_sizes(table, numbers):
    """The rows that fall in each band."""
    cdef size_t row, count = len(table), width = table.shape[1]
    cdef const word_t* cells = <const word_t*>address(table, count * width * sizeof(word_t))
    cdef const uint8_t* bands = <const uint8_t*>address(numbers, 0)
    cdef size_t sizes[BANDS]
    memset(sizes, 0, sizeof(sizes))
    with nogil:
        for row in range(count):
            sizes[bands[cells[row * width]]] += 1
    return sizes


def deal_rows(table, numbers, rooms):
    """Copy the rows, in order, into an array for each band, of the size that `band_sizes` gave."""
    cdef size_t band, row, column, count = len(table), width = table.shape[1]
    cdef const word_t* cells = <const word_t*>address(table, count * width * sizeof(word_t))
    cdef const uint8_t* bands = <const uint8_t*>address(numbers, 0)
    cdef word_t* cursors[BANDS]
    cdef word_t* target
    for band in range(BANDS):
        cursors[band] = <word_t*>writable_address(rooms[band], 0)
    with nogil:
        for row in range(count):
            band = bands[cells[row * width]]
            target = cursors[band]
            cursors[band] += width
            for column in range(width):
                target[column] = cells[row * width + column]

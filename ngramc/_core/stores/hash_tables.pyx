"""KenLM's hash tables, as arrays of bytes with a row for each bucket."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from ..base cimport address, writable_address

import numpy as np


cdef int open_table(Table* table, object entries, size_t least_width) except -1:
    table.buckets, table.width = entries.shape
    if table.width < least_width or table.buckets >> 32:
        raise ValueError("a hash table has over 4 billion buckets, or entries of the wrong size")
    table.start = <const uint8_t*>address(entries, table.buckets * table.width)
    table.end = table.start + table.buckets * table.width
    # Without an empty bucket, every search that fails would read the whole table.
    cdef const uint8_t* entry = table.start
    while entry < table.end and load64(entry):
        entry += table.width
    if entry == table.end:
        raise ValueError("a hash table has no empty bucket")
    return 0


def numbering_table(keys):
    """The table that gives each of some uint64 keys its position plus 1, as a uint32."""
    cdef size_t i, bucket, count = len(keys), buckets = 2 * count + 1
    cdef const uint8_t* key = <const uint8_t*>address(keys, 8 * count)
    table = np.zeros((buckets, 12), np.uint8)
    cdef uint8_t* entries = <uint8_t*>writable_address(table, 0)
    cdef uint32_t number
    with nogil:
        for i in range(count):
            bucket, number = load64(key + 8 * i) % buckets, i + 1
            while load64(entries + 12 * bucket):
                bucket = bucket + 1 if bucket + 1 < buckets else 0
            memcpy(entries + 12 * bucket, key + 8 * i, 8)
            memcpy(entries + 12 * bucket + 8, &number, 4)
    return table

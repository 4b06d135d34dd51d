"""Pack the records of a KenLM trie, which may be wider than a machine word."""

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport address, writable_address

import numpy as np

cdef enum:
    MOST_FIELDS = 4


def pack_fields(fields):
    """The bytes of records, lowest bit first. `fields` has each one's uint32 values, and how many low bits to keep."""
    cdef const uint32_t* values[MOST_FIELDS]
    cdef int widths[MOST_FIELDS]
    cdef size_t i, field, field_count = len(fields), count = len(fields[0][0]), size = 0, held = 0
    if field_count > MOST_FIELDS or not all(0 <= width <= 32 for _, width in fields):
        raise ValueError("the fields are too many or too wide")
    for field in range(field_count):
        values[field] = <const uint32_t*>address(fields[field][0], count * sizeof(uint32_t))
        widths[field] = fields[field][1]
        size += count * widths[field]
    size = (size + 7) // 8
    records = np.zeros(size + 8, np.uint8)
    cdef uint8_t* target = <uint8_t*>writable_address(records, 0)
    cdef uint64_t pending = 0
    with nogil:
        for i in range(count):
            for field in range(field_count):
                pending |= (values[field][i] & ~(~(<uint64_t>0) << widths[field])) << held
                memcpy(target, &pending, 8)
                held += widths[field]
                target += held // 8
                pending >>= held & ~7
                held %= 8
    return records[:size]

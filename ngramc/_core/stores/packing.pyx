"""Write the fields of the compact layout's records."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..base cimport address, writable_address

import numpy as np


def encode(values, lower_bounds):
    """For each value, the last of some ascending float32 bounds, a power of two of them, that it reaches."""
    values, lower_bounds = np.ascontiguousarray(values, np.float32), np.ascontiguousarray(lower_bounds, np.float32)
    codes = np.zeros(len(values), np.uint32)
    cdef size_t i, first, half, count = len(values), bound_count = len(lower_bounds)
    cdef const float* value = <const float*>address(values, 0)
    cdef const float* bounds = <const float*>address(lower_bounds, 0)
    cdef uint32_t* code = <uint32_t*>writable_address(codes, 0)
    with nogil:
        # Many bisections advance together, so that none waits for its last comparison.
        for first in range(0, count, 256):
            half = bound_count // 2
            while half:
                for i in range(first, min(first + 256, count)):
                    code[i] += half * (bounds[code[i] + half] <= value[i])
                half //= 2
    return codes


def pack_records(fields, records):
    """Fill a byte array with records, lowest bit first. `fields` has each field's values and its width.

    A field with fewer values than the longest is 0 in the remaining records.
    """
    cdef size_t i, given, count = max([len(values) for values, _ in fields]), bits = 0, held = 0
    joined = np.zeros(count, np.uint64)
    cdef uint64_t* record = <uint64_t*>writable_address(joined, 0)
    cdef const uint32_t* field
    for values, width in fields:
        given = len(values)
        field = <const uint32_t*>address(values, given * sizeof(uint32_t))
        with nogil:
            for i in range(given):
                record[i] |= <uint64_t>field[i] << bits
        bits += width
    cdef uint8_t* target = <uint8_t*>writable_address(records, count * bits // 8 + 8)
    cdef uint64_t pending = 0
    with nogil:
        for i in range(count):
            pending |= record[i] << held
            memcpy(target, &pending, 8)
            held += bits
            target += held // 8
            pending = pending >> (held & ~7) if held < 64 else 0
            held %= 8

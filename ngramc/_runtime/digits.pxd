from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline char* write_digits(char* out, uint64_t number, int min_digits) noexcept nogil:
    """Returns where the digits end. `out` needs room for 20 bytes."""
    cdef char digits[40]
    cdef int count = 0
    while number or count < min_digits:
        count += 1
        digits[20 - count] = c"0" + number % 10
        number //= 10
    memcpy(out, digits + 20 - count, 20)
    return out + count

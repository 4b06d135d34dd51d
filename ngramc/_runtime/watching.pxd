cimport cython
from libc.stdint cimport uint64_t


@cython.final
@cython.no_gc
cdef class Watch:
    cdef Py_buffer mapping
    cdef void* region
    cdef object file
    cdef int descriptor
    cdef uint64_t file_state  # when `file` was last found unchanged
    cdef str complaint
    cdef bint is_changed
    cdef size_t stamp_offset
    cdef uint64_t stamp, ending  # the bytes at `stamp_offset` and at the end, as first seen
    cdef uint64_t credit         # how many more short queries may ask the system
    cdef uint64_t credited_at    # in milliseconds

    cdef int check_after(self, size_t tokens) except -1

"""Memory for code that runs without the GIL."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer

import numpy as np

ORDER_LIMIT = MAX_ORDER


cdef class Scratch:
    """A buffer that grows. `allocate(shape, dtype)` supplies its memory, so that a budget can count it."""

    def __cinit__(self, allocate=np.empty):
        self.allocate = allocate

    cdef int grow(self, size_t size) except -1 with gil:
        cdef size_t capacity = max(size + size // 4, 2 * self.capacity, <size_t>1024)
        owner = self.allocate(capacity + SCRATCH_SLACK, np.uint8)
        cdef void* data = writable_address(owner, capacity + SCRATCH_SLACK)
        if self.capacity:
            with nogil:
                memcpy(data, self.data, self.capacity)
        self.data, self.capacity, self.owner = data, capacity, owner
        return 0


cdef void* _address(object array, Py_ssize_t size, int flags) except? NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, flags)
    cdef void* data = view.buf
    cdef Py_ssize_t held = view.len
    PyBuffer_Release(&view)
    if held < size:
        raise ValueError(f"an array holds {held} bytes where {size} are needed")
    return data


cdef void* address(object array, Py_ssize_t size) except? NULL:
    """The start of a contiguous array of at least `size` bytes, which the caller keeps alive."""
    return _address(array, size, PyBUF_C_CONTIGUOUS)


cdef void* writable_address(object array, Py_ssize_t size) except? NULL:
    return _address(array, size, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)

"""Tables that threads build on first use, and then share."""

cimport cython
from libc.stdlib cimport calloc, free, realloc

from .._runtime.base cimport writable_address

import numpy as np

cdef enum:
    ALIGNMENT = 8
    CHUNK_BYTES_PER_KEY = 128
    LARGEST_CHUNK = 8 << 20


cdef struct Chunk:
    void* unused
    char* end


cdef void* resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, max(size, <size_t>1))
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory


cdef void* _start_chunk(TableCache self, size_t size) except NULL with gil:
    """Allocate `size` bytes from a new chunk. NumPy asks for huge pages, which speed up scattered reads."""
    array = np.empty(sizeof(Chunk) + size + self.chunk_bytes, np.uint8)
    self.chunks.append(array)
    cdef Chunk* chunk = <Chunk*>writable_address(array, 0)
    chunk.unused = <char*>(chunk + 1) + size
    chunk.end = <char*>chunk.unused + self.chunk_bytes
    compare_and_swap(&self.newest, atomic_load(&self.newest), chunk)
    return chunk + 1


@cython.final
cdef class TableCache:
    def __cinit__(self, size_t keys):
        self.chunks, self.chunk_bytes = [], min(keys * CHUNK_BYTES_PER_KEY, <size_t>LARGEST_CHUNK)
        # Pages of zeros cost nothing until they are touched.
        self.tables = <void**>calloc(keys, sizeof(void*))
        if self.tables == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.tables)

    cdef void* allocate(self, size_t size) except NULL nogil:
        cdef Chunk* chunk = <Chunk*>atomic_load(&self.newest)
        cdef char* start
        size = (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
        while chunk:
            start = <char*>atomic_load(&chunk.unused)
            if size > <size_t>(chunk.end - start):
                break
            if compare_and_swap(&chunk.unused, start, start + size):
                return start
        return _start_chunk(self, size)

    cdef const void* put(self, size_t key, void* table) noexcept nogil:
        compare_and_swap(self.tables + key, NULL, table)
        return atomic_load(self.tables + key)

"""Tables that threads build on first use, and then share."""

cimport cython
from libc.stdlib cimport calloc, free, realloc

cdef enum:
    LINK_BYTES = 8


cdef void* resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, max(size, <size_t>1))
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory


@cython.final
cdef class Shelf:
    def __cinit__(self, size_t keys):
        # Pages of zeros cost nothing until they are touched.
        self.tables = <void**>calloc(keys, sizeof(void*))
        if self.tables == NULL:
            raise MemoryError()

    def __dealloc__(self):
        cdef void* link
        while self.newest:
            link = self.newest
            self.newest = (<void**>link)[0]
            free(link)
        free(self.tables)

    cdef void* allocate(self, size_t size) except NULL nogil:
        cdef void** link = <void**>resized(NULL, LINK_BYTES + size)
        link[0] = atomic_load(&self.newest)
        while not compare_and_swap(&self.newest, link[0], link):
            link[0] = atomic_load(&self.newest)
        return <char*>link + LINK_BYTES

    cdef const void* put(self, size_t key, void* table) noexcept nogil:
        compare_and_swap(self.tables + key, NULL, table)
        return atomic_load(self.tables + key)

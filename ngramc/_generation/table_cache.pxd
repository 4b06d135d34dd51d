cimport cython

cdef extern from "atomics.h" nogil:
    void* atomic_load "ngramc_load"(void** place)
    bint compare_and_swap "ngramc_swap"(void** place, void* old, void* fresh)


@cython.final
cdef class TableCache:
    # Tables that are built on first use and never change. No lock is held, so a fork can come at any time.
    cdef void** tables
    cdef list chunks   # the arrays that tables are allocated from
    cdef void* newest  # the chunk being filled
    cdef size_t chunk_bytes

    # Memory for a table, freed with the cache.
    cdef void* allocate(self, size_t size) except NULL nogil
    # Publish a finished table. Returns the one to use, which is another thread's if that came first.
    cdef const void* put(self, size_t key, void* table) noexcept nogil


cdef inline const void* cached_table(TableCache cache, size_t key) noexcept nogil:
    return atomic_load(cache.tables + key)


# `realloc`, raising MemoryError.
cdef void* resized(void* memory, size_t size) except NULL nogil

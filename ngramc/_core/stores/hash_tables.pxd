from libc.stdint cimport uint8_t, uint64_t

from ..base cimport load64, prefetch

# KenLM's hash tables. An entry starts with its 64-bit key, which is 0 if it is empty. A search starts at the
# key modulo the number of buckets, and goes on linearly.


cdef struct Table:
    const uint8_t* start
    const uint8_t* end
    size_t width  # bytes an entry
    uint64_t buckets


cdef inline size_t aim_at(const Table* table, uint64_t key) noexcept nogil:
    """The key's first bucket, whose run is prefetched."""
    cdef size_t bucket = key % table.buckets
    prefetch(table.start + bucket * table.width)
    prefetch(table.start + bucket * table.width + 64)
    return bucket


cdef inline const uint8_t* entry_of(const Table* table, uint64_t key, size_t bucket) noexcept nogil:
    """The key's entry, or NULL. Safe on a damaged table."""
    cdef const uint8_t* home = table.start + bucket * table.width
    cdef const uint8_t* entry = home
    while load64(entry):
        if load64(entry) == key:
            return entry
        entry += table.width
        if entry == table.end:
            entry = table.start
        if entry == home:
            break
    return NULL


cdef int open_table(Table* table, object entries, size_t least_width) except -1

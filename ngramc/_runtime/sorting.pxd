from libc.stdint cimport uint32_t, uint64_t

# An item is 64 bits: a sort key in the high half, the caller's data in the low. Sorting is by key alone, and stable.

cdef inline uint32_t key_in(uint64_t item) noexcept nogil:
    return item >> 32


cdef inline void _insertion_sort(uint64_t* items, size_t count) noexcept nogil:
    cdef size_t i, j
    cdef uint64_t item
    for i in range(1, count):
        item = items[i]
        j = i
        while j and key_in(items[j - 1]) > key_in(item):
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef inline void _rank_sort(uint64_t* items, uint64_t* spare, size_t count) noexcept nogil:
    # Quadratic, but with no branch to mispredict.
    cdef uint32_t keys[64]
    cdef uint32_t i, j, rank, key
    for i in range(count):
        keys[i] = key_in(items[i])
        spare[i] = items[i]
    for i in range(count):
        rank, key = 0, keys[i]
        for j in range(count):
            rank += (keys[j] < key) | ((keys[j] == key) & (j < i))
        items[rank] = spare[i]


cdef inline void _radix_sort(uint64_t* items, uint64_t* spare, size_t count) noexcept nogil:
    # Keys are hashes, so one pass on their top bits nearly sorts them.
    cdef uint32_t ends[2048]
    cdef uint32_t differences = 0, mask, total = 0, size
    cdef size_t i, start = 0
    cdef int bits = 4, shift = 32
    for i in range(count):
        differences |= key_in(items[i] ^ items[0])
    if not differences:
        return
    while bits < 11 and count >> bits:
        bits += 1
    while shift > bits and not differences >> (shift - 1):
        shift -= 1
    shift -= bits
    mask = (1 << bits) - 1
    for i in range(mask + 1):
        ends[i] = 0
    for i in range(count):
        ends[key_in(items[i]) >> shift & mask] += 1
        spare[i] = items[i]
    for i in range(mask + 1):
        size = ends[i]
        ends[i] = total
        total += size
    for i in range(count):
        size = key_in(spare[i]) >> shift & mask
        items[ends[size]] = spare[i]
        ends[size] += 1
    for i in range(mask + 1):
        if ends[i] - start > 16:
            _radix_sort(items + start, spare, ends[i] - start)
        start = ends[i]
    _insertion_sort(items, count)


cdef inline void sort_items(uint64_t* items, uint64_t* spare, size_t count) noexcept nogil:
    if count > 16:
        _radix_sort(items, spare, count)
    else:
        _rank_sort(items, spare, count)

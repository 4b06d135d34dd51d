"""Sort, search and distribute rows of n-grams.

A row is uint32 cells: `length` words, then a count in two cells, in one, or in none if it is 1. Rows sort as a
trie's level does: by their first word, and then by the key of each other word.
"""

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from .._runtime.base cimport (
    LEAD,
    MAX_ORDER,
    Scratch,
    address,
    count_t,
    load64,
    prefetch,
    reserve,
    word_t,
    writable_address,
)
from .._runtime.sorting cimport key_in, sort_items
from .._stores.trie cimport key_of
from .placement cimport PlacedKey, place

import numpy as np

cdef enum:
    ROWS_AHEAD = 24


cdef struct Rows:
    word_t* cells
    size_t count, width


cdef Rows _rows(array, size_t length) except *:
    if array.dtype != np.uint32 or not length <= array.shape[1] or len(array) >= 2**32:
        raise ValueError("the rows have the wrong shape")
    return Rows(<word_t*>address(array, 0), len(array), array.shape[1])


cdef inline uint32_t _key(const word_t* row, size_t column) noexcept nogil:
    return key_of(row[column]) if column else row[0]


cdef inline int _compare(const word_t* left, const word_t* right, size_t length) noexcept nogil:
    cdef size_t column
    for column in range(length):
        if left[column] != right[column]:
            return -1 if _key(left, column) < _key(right, column) else 1
    return 0


cdef inline void _copy(word_t* target, const word_t* source, size_t length) noexcept nogil:
    # Overlapping pairs of cells, since a compiler would turn a plain loop into a call.
    cdef size_t column = 0
    if length == 1:
        target[0] = source[0]
        return
    while column + 2 < length:
        memcpy(target + column, source + column, 8)
        column += 2
    memcpy(target + length - 2, source + length - 2, 8)


def longest_ngrams(stream, size_t skipped, size_t order):
    """By depth, a row for each token of a stream: the longest n-gram that it ends.

    The first `skipped` tokens are only context. That is order - 1 of them, or none at the start of a sentence.
    """
    cdef const word_t* words = <const word_t*>address(stream, 0)
    cdef size_t i, length = 0, count = len(stream)
    cdef size_t sizes[MAX_ORDER + 1]
    cdef word_t* cursors[MAX_ORDER + 1]
    if not 1 <= order <= MAX_ORDER:
        raise ValueError(f"orders go from 1 to {MAX_ORDER}")
    for i in range(order + 1):
        sizes[i] = 0
    with nogil:
        for i in range(count):
            length = 1 if words[i] & LEAD else min(length + 1, order)
            sizes[length] += i >= skipped
    tables = [np.empty((sizes[i], i), np.uint32) for i in range(1, order + 1)]
    for i in range(order):
        cursors[i + 1] = <word_t*>writable_address(tables[i], 0)
    length = 0
    with nogil:
        for i in range(count):
            length = 1 if words[i] & LEAD else min(length + 1, order)
            if i >= skipped:
                _copy(cursors[length], words + i + 1 - length, length)
                cursors[length][0] = words[i + 1 - length] & ~LEAD
                cursors[length] += length
    return tables


cdef struct Sort:
    Rows rows, distinct
    size_t length
    uint64_t* items  # a key, and the index of a row
    uint64_t* spare
    uint32_t* numbers


def distinct_rows(rows, size_t length):
    """The distinct n-grams, sorted and without counts, and the number of each row's among them."""
    cdef Sort sort
    cdef size_t i
    sort.rows, sort.length = _rows(rows, length), length
    distinct, numbers = np.empty((len(rows), length), np.uint32), np.empty(len(rows), np.uint32)
    items = np.empty(2 * len(rows) + ROWS_AHEAD, np.uint64)
    sort.distinct = Rows(<word_t*>writable_address(distinct, 0), 0, length)
    sort.numbers, sort.items = <uint32_t*>writable_address(numbers, 0), <uint64_t*>writable_address(items, 0)
    sort.spare = sort.items + sort.rows.count + ROWS_AHEAD
    with nogil:
        for i in range(sort.rows.count + ROWS_AHEAD):
            sort.items[i] = min(i, sort.rows.count)
        _sort_group(&sort, sort.items, sort.rows.count, 0)
    return distinct[:sort.distinct.count], numbers


cdef void _sort_group(Sort* sort, uint64_t* items, size_t count, size_t column) noexcept nogil:
    """Sort rows that agree before `column`, and append the distinct ones."""
    cdef const word_t* cells = sort.rows.cells
    cdef size_t i, start = 0, stop, width = sort.rows.width
    cdef uint32_t row
    for i in range(count):
        prefetch(cells + <uint32_t>items[i + ROWS_AHEAD] * width + column)
        row = <uint32_t>items[i]
        items[i] = <uint64_t>_key(cells + row * width, column) << 32 | row
    sort_items(items, sort.spare, count)
    while start < count:
        stop = start + 1
        while stop < count and key_in(items[stop]) == key_in(items[start]):
            stop += 1
        if stop - start > 1 and column + 1 < sort.length:
            _sort_group(sort, items + start, stop - start, column + 1)
        else:
            row = <uint32_t>items[start + ROWS_AHEAD]
            prefetch(cells + row * width)
            prefetch(sort.numbers + row)
            row = <uint32_t>items[start]
            _copy(sort.distinct.cells + sort.distinct.count * sort.length, cells + row * width, sort.length)
            for i in range(start, stop):
                sort.numbers[<uint32_t>items[i]] = sort.distinct.count
            sort.distinct.count += 1
        start = stop


def add_counts_to(sums, numbers, rows, size_t length):
    """Add each row's count to `sums[numbers[row]]`."""
    cdef Rows source = _rows(rows, length)
    cdef const uint32_t* number = <const uint32_t*>address(numbers, source.count * sizeof(uint32_t))
    cdef count_t* total = <count_t*>writable_address(sums, 0)
    cdef const word_t* count
    cdef size_t i, cells = source.width - length
    with nogil:
        for i in range(source.count):
            prefetch(total + number[min(i + ROWS_AHEAD, source.count - 1)])
            count = source.cells + i * source.width + length
            total[number[i]] += 1 if cells == 0 else count[0] if cells == 1 else load64(count)


def search_rows(rows, queries, size_t length, bint past_equal=False):
    """Where each query would go among the rows, by their first `length` words. Both must be sorted."""
    cdef Rows table = _rows(rows, length), sought = _rows(queries, length)
    positions = np.empty(sought.count, np.intp)
    cdef Py_ssize_t* position = <Py_ssize_t*>writable_address(positions, 0)
    cdef size_t i, row = 0
    with nogil:
        for i in range(sought.count):
            while (
                row < table.count
                and _compare(table.cells + row * table.width, sought.cells + i * sought.width, length) < past_equal
            ):
                row += 1
            position[i] = row
    return positions


cdef inline uint64_t _head(const word_t* row, size_t length) noexcept nogil:
    return <uint64_t>row[0] << 32 | (key_of(row[1]) if length > 1 else 0)


def distribute(rows, size_t first, size_t length, counts, size_t count_cells, chosen, splitters):
    """Group n-grams by partition. Returns the new rows, where each partition starts, and where each n-gram went.

    The n-grams are `length` columns from `first`, of the rows in `chosen` or else of all. `counts` of None means 1.
    An n-gram's partition is the number of sorted `splitters` that do not exceed its opening words.
    """
    cdef Rows source = _rows(rows, first + length), cuts = _rows(splitters, 1)
    cdef size_t count = source.count if chosen is None else len(chosen), width = length + count_cells
    if cuts.width > length or count_cells > 2:
        raise ValueError("the splitters or the counts are too wide")
    cdef const Py_ssize_t* index = NULL
    cdef const count_t* values = NULL
    if chosen is not None:
        index = <const Py_ssize_t*>address(chosen, count * sizeof(Py_ssize_t))
    if counts is not None:
        values = <const count_t*>address(counts, source.count * sizeof(count_t))
    grouped, places = np.empty((count, width), np.uint32), np.empty(count, np.uint32)
    starts, head_memory = np.zeros(cuts.count + 3, np.int64), np.full(cuts.count + 1, 2**64 - 1, np.uint64)
    cdef word_t* target = <word_t*>writable_address(grouped, 0)
    cdef uint32_t* place_of = <uint32_t*>writable_address(places, 0)
    cdef uint64_t* cursors = <uint64_t*>writable_address(starts, 0)
    cdef uint64_t* heads = <uint64_t*>writable_address(head_memory, 0)
    cdef const word_t* ngram
    cdef word_t* out
    cdef size_t i, row, partition, left, half
    cdef uint64_t head
    cdef count_t value
    with nogil:
        for i in range(cuts.count):
            heads[i] = _head(cuts.cells + i * cuts.width, cuts.width)
        for i in range(count):
            ngram = source.cells + (index[i] if index else i) * source.width + first
            head, partition, left = _head(ngram, cuts.width), 0, cuts.count + 1
            while left > 1:
                half = left // 2
                partition += half & -<size_t>(heads[partition + half - 1] < head)
                left -= half
            while heads[partition] == head and _compare(cuts.cells + partition * cuts.width, ngram, cuts.width) <= 0:
                partition += 1
            place_of[i] = partition
            cursors[partition + 2] += 1
        for i in range(cuts.count + 1):
            cursors[i + 2] += cursors[i + 1]
        for i in range(count):
            row, partition = index[i] if index else i, place_of[i]
            place_of[i] = cursors[partition + 1]
            cursors[partition + 1] += 1
            out = target + place_of[i] * width
            prefetch(out + 32)
            _copy(out, source.cells + row * source.width + first, length)
            value = values[row] if values else 1
            if count_cells:
                out[length] = <uint32_t>value
            if count_cells == 2:
                out[length + 1] = value >> 32
    return grouped, starts[:-1], places


def lay_out(rows, kept):
    """Lay the kept ones of some sorted, distinct n-grams out as a trie's level. Only contexts that keep one count.

    Returns which rows belong to those contexts; each context's first row, its number of rows, and its number of
    slots; and each kept row's slot.
    """
    cdef Rows source = _rows(rows, 2)
    cdef const uint8_t* is_kept = <const uint8_t*>address(kept, source.count)
    cdef size_t most = np.count_nonzero(kept) + 1, depth = source.width - 1
    members, contexts = np.empty(source.count, np.bool_), np.empty((3, most), np.uint32)
    slots = np.empty(most, np.intp)
    cdef uint8_t* is_member = <uint8_t*>writable_address(members, 0)
    cdef uint32_t* context = <uint32_t*>writable_address(contexts, 0)
    cdef Py_ssize_t* slot = <Py_ssize_t*>writable_address(slots, 0)
    cdef Scratch scratch = Scratch()
    cdef PlacedKey* children
    cdef const word_t* row
    cdef size_t i, start = 0, stop, count, run, size = 0, context_count = 0
    with nogil:
        while start < source.count:
            row, stop = source.cells + start * source.width, start + 1
            while stop < source.count and _same(row, source.cells + stop * source.width, depth):
                stop += 1
            children, count = <PlacedKey*>reserve(scratch, (stop - start + 1) * sizeof(PlacedKey)), 0
            for i in range(start, stop):
                children[count] = PlacedKey(key_of(source.cells[i * source.width + depth]), 0, count)
                count += is_kept[i]
            for i in range(start, stop):
                is_member[i] = count != 0
            run = place(children, count)
            for i in range(count):
                slot[i] = size + children[i].slot
            context[context_count], context[most + context_count] = start, stop - start
            context[2 * most + context_count] = run
            context_count += count != 0
            slot += count
            size += run
            start = stop
    return members, *contexts[:, :context_count], slots[:-1]


cdef inline bint _same(const word_t* left, const word_t* right, size_t length) noexcept nogil:
    cdef word_t difference = 0
    cdef size_t column
    for column in range(length):
        difference |= left[column] ^ right[column]
    return difference == 0


cpdef enum:
    PARTITIONS = 16


def partition_sizes(table, numbers):
    """The number of rows in each partition. A row belongs to partition `numbers[its first word]`."""
    cdef size_t row, count = len(table), width = table.shape[1]
    cdef const word_t* cells = <const word_t*>address(table, count * width * sizeof(word_t))
    cdef const uint8_t* partitions = <const uint8_t*>address(numbers, 0)
    cdef size_t sizes[PARTITIONS]
    memset(sizes, 0, sizeof(sizes))
    with nogil:
        for row in range(count):
            sizes[partitions[cells[row * width]]] += 1
    return sizes


def partition_rows(table, numbers, outputs):
    """Copy the rows, in order, into an array for each partition, of the size that `partition_sizes` gave."""
    cdef size_t partition, row, column, count = len(table), width = table.shape[1]
    cdef const word_t* cells = <const word_t*>address(table, count * width * sizeof(word_t))
    cdef const uint8_t* partitions = <const uint8_t*>address(numbers, 0)
    cdef word_t* cursors[PARTITIONS]
    cdef word_t* target
    for partition in range(PARTITIONS):
        cursors[partition] = <word_t*>writable_address(outputs[partition], 0)
    with nogil:
        for row in range(count):
            partition = partitions[cells[row * width]]
            target = cursors[partition]
            cursors[partition] += width
            for column in range(width):
                target[column] = cells[row * width + column]

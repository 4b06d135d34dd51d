"""What a trie is built from (text, rows of n-grams, other tries), and the passes that group it by first word."""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .._runtime.base cimport (
    AHEAD,
    LEAD,
    MAX_ORDER,
    NO_WORD,
    address,
    load64,
    prefetch,
    reserve,
    word_t,
    writable_address,
)
from .._stores.counts cimport Counts, count_at
from .._stores.trie cimport Level, Trie, key_of, node_at

import numpy as np

cpdef enum:
    STREAM_PADDING = MAX_ORDER
    PAYLOAD_CELLS = 2
    ROWS_A_PAGE = 1 << 14


def renumber(words, size_t width, mapping, out):
    """Write the first `width` columns through `mapping`, keeping the LEAD bits. `out` may be `words`."""
    cdef size_t row, column, rows = len(words), stride = words.size // max(rows, 1), size = len(mapping)
    cdef const word_t* source = <const word_t*>address(words, 0)
    cdef const word_t* numbers = <const word_t*>address(mapping, size * sizeof(word_t))
    cdef word_t* target = <word_t*>writable_address(out, words.nbytes)
    cdef word_t word
    if stride == 1:
        rows, width = 1, rows
    with nogil:
        for row in range(rows):
            for column in range(row * stride, row * stride + width):
                word = source[column] & ~LEAD
                target[column] = numbers[word] | source[column] & LEAD if word < size else NO_WORD


def tally_first_words(rows, tallies):
    """Count the first column of `rows`, or all of a stream, into uint32 `tallies`."""
    cdef size_t i, count = len(rows), stride = rows.size // max(count, 1), size = len(tallies)
    cdef const word_t* words = <const word_t*>address(rows, 0)
    cdef uint32_t* tally = <uint32_t*>writable_address(tallies, size * sizeof(uint32_t))
    cdef word_t word
    with nogil:
        for i in range(count):
            word = words[i * stride] & ~LEAD
            if word < size:
                tally[word] += 1


def scatter_by_first_word(rows, uint32_t first_reference, cursors, references):
    """Write each row's reference at its first word's cursor, and move that cursor on."""
    cdef size_t i, count = len(rows), stride = rows.size // max(count, 1), size = len(cursors)
    cdef const word_t* words = <const word_t*>address(rows, 0)
    cdef uint32_t* cursor = <uint32_t*>writable_address(cursors, size * sizeof(uint32_t))
    cdef uint32_t* target = <uint32_t*>writable_address(references, 0)
    cdef word_t word
    with nogil:
        for i in range(count):
            word = words[i * stride] & ~LEAD
            if word < size:
                target[cursor[word]] = first_reference + i
                cursor[word] += 1


@cython.final
cdef class Frontier:
    def __cinit__(self, allocate):
        self.items, self.spare_items, self.groups = Scratch(allocate), Scratch(allocate), Scratch(allocate)


cdef inline uint64_t _item(word_t word, uint32_t reference) noexcept nogil:
    return <uint64_t>key_of(word) << 32 | reference


cdef inline void _set_payload(Node* node, uint64_t payload) noexcept nogil:
    memcpy(&node.logprob, &payload, 8)


cdef class Source:
    def first_words(self):
        """(array, reference of its first row) pairs. Each row starts with an n-gram's first word."""
        raise NotImplementedError

    def set_references(self, references, starts):
        self.references, self.starts = references, starts
        self.reference_data = <const uint32_t*>address(references, 0)
        self.start_data = <const uint32_t*>address(starts, 0)

    def release(self):
        """Let go of the input. Nothing more can be built."""
        self.references = self.starts = None

    def work(self):
        """The cumulative cost of building, by first word, so that threads get even shares."""
        return self.starts

    cdef int seed(self, word_t first, word_t stop, Frontier frontier) except -1 nogil:
        cdef const uint32_t* starts = self.start_data + first
        cdef size_t i
        frontier.group_count = stop - first
        frontier.item_count = starts[stop - first] - starts[0]
        cdef Group* groups = <Group*>reserve(frontier.groups, frontier.group_count * sizeof(Group))
        cdef uint64_t* items = <uint64_t*>reserve(frontier.items, frontier.item_count * sizeof(uint64_t))
        for i in range(frontier.group_count):
            groups[i] = Group(starts[i] - starts[0], starts[i + 1] - starts[i])
        for i in range(frontier.item_count):
            items[i] = self.reference_data[starts[0] + i]
        return 0

    cdef int extend(self, int depth, Frontier frontier) except -1 nogil:
        raise NotImplementedError

    cdef void set_values(self, int depth, Frontier frontier, Node* nodes) noexcept nogil:
        pass


@cython.final
cdef class TextSource(Source):
    """Counts every n-gram in a stream, which must end in STREAM_PADDING copies of NO_WORD."""

    cdef object stream
    cdef const word_t* words

    def __cinit__(self, stream, int order):
        self.stream, self.order = stream, order
        self.words = <const word_t*>address(stream, STREAM_PADDING * sizeof(word_t))

    def release(self):
        Source.release(self)
        self.stream = None

    def first_words(self):
        words, step = self.stream[:-STREAM_PADDING], 1 << 18
        return [(words[start:start + step], start) for start in range(0, len(words), step)]

    cdef int extend(self, int depth, Frontier frontier) except -1 nogil:
        cdef uint64_t* items = <uint64_t*>frontier.items.data
        cdef const word_t* words = self.words + depth
        cdef size_t i, count = frontier.item_count
        cdef word_t word
        for i in range(count):
            prefetch(words + <uint32_t>items[min(i + AHEAD, count - 1)])
            word = words[<uint32_t>items[i]]
            items[i] = _item(word if word < LEAD else NO_WORD, <uint32_t>items[i])
        return 0

    cdef void set_values(self, int depth, Frontier frontier, Node* nodes) noexcept nogil:
        cdef const Group* groups = <const Group*>frontier.groups.data
        cdef size_t i
        for i in range(frontier.group_count):
            _set_payload(nodes + i, groups[i].size)


cdef struct Page:
    const word_t* cells
    uint32_t length  # of its n-grams
    uint32_t rows_left  # rows not yet in the trie


def _width(table):
    return table.shape[1]


@cython.final
cdef class RowSource(Source):
    """Tables of uint32 whose rows are an n-gram's words, then its payload.

    Repeated rows add up if `summed`; otherwise the first wins. A prefix with no row gets the payload `absent`.
    Tables are cut into pages, and a page is released once all its rows are in the trie.
    """

    cdef list tables
    cdef object struct_memory
    cdef Page* pages
    cdef dict seeded  # the range of first words that each frontier is building
    cdef bint summed
    cdef uint64_t absent

    def __cinit__(self, tables, int order, bint summed, uint64_t absent):
        self.order, self.summed, self.absent, self.seeded = order, summed, absent, {}
        # Shorter rows first: sorting is stable, so a node's own rows precede those of longer n-grams.
        tables = sorted(tables, key=_width)
        self.tables = [
            table[start:start + ROWS_A_PAGE] for table in tables for start in range(0, len(table), ROWS_A_PAGE)
        ]
        if len(self.tables) * ROWS_A_PAGE >= 2**32:
            raise ValueError("there are too many n-grams: one model is built from at most about 4 billion")
        self.struct_memory = np.empty(len(self.tables) * sizeof(Page), np.uint8)
        self.pages = <Page*>writable_address(self.struct_memory, 0)
        for i, table in enumerate(self.tables):
            self.pages[<size_t>i] = Page(<const word_t*>address(table, 0), table.shape[1] - PAYLOAD_CELLS, len(table))

    def release(self):
        Source.release(self)
        self.tables = self.seeded = None

    def first_words(self):
        return [(table, i * ROWS_A_PAGE) for i, table in enumerate(self.tables)]

    cdef int seed(self, word_t first, word_t stop, Frontier frontier) except -1 nogil:
        with gil:
            # A frontier is seeded again only once its previous range is built, so those rows can go.
            built_first, built_stop = self.seeded.get(frontier, (0, 0))
            self.seeded[frontier] = first, stop
            self._release_words(built_first, built_stop)
        return Source.seed(self, first, stop, frontier)

    cdef int _release_words(self, word_t first, word_t stop) except -1:
        cdef size_t i, page
        for i in range(self.start_data[first], self.start_data[stop]):
            page = self.reference_data[i] // ROWS_A_PAGE
            self.pages[page].rows_left -= 1
            if not self.pages[page].rows_left:
                self.tables[page] = None
        return 0

    cdef inline const word_t* _row(self, uint32_t reference, size_t* length) noexcept nogil:
        cdef const Page* page = self.pages + reference // ROWS_A_PAGE
        length[0] = page.length
        return page.cells + reference % ROWS_A_PAGE * (page.length + PAYLOAD_CELLS)

    cdef int extend(self, int depth, Frontier frontier) except -1 nogil:
        cdef uint64_t* items = <uint64_t*>frontier.items.data
        cdef size_t i, length, count = frontier.item_count
        cdef const word_t* row
        cdef word_t word
        for i in range(count):
            prefetch(self._row(<uint32_t>items[min(i + AHEAD, count - 1)], &length) + depth)
            row = self._row(<uint32_t>items[i], &length)
            word = row[min(<size_t>depth, length)]
            items[i] = _item(word if <size_t>depth < length else NO_WORD, <uint32_t>items[i])
        return 0

    cdef void set_values(self, int depth, Frontier frontier, Node* nodes) noexcept nogil:
        cdef const uint64_t* items = <const uint64_t*>frontier.items.data
        cdef const Group* groups = <const Group*>frontier.groups.data
        cdef const word_t* row
        cdef size_t i, item, length
        cdef uint64_t payload
        for i in range(frontier.group_count):
            item = groups[min(i + AHEAD, frontier.group_count - 1)].start
            if item < frontier.item_count:
                prefetch(self._row(<uint32_t>items[item], &length) + depth + 2)
            payload = self.absent if groups[i].size or depth == 0 else 0
            for item in range(groups[i].start, groups[i].start + groups[i].size):
                row = self._row(<uint32_t>items[item], &length)
                if length != <size_t>depth + 1:
                    break
                payload = load64(row + length) + (payload if self.summed else 0)
                if not self.summed:
                    break
            _set_payload(nodes + i, payload)


cdef struct InputLevel:
    Level level
    uint32_t first_reference
    PyObject* counts
    const word_t* mapping
    bint is_top


@cython.final
cdef class TrieSource(Source):
    """The union of tries, less the nodes whose logprob is NaN.

    Each mapping renumbers a trie's words; NO_WORD drops one. With `counts` (by trie, then by depth) the
    payload is their sum; without, it is the logprob and backoff of the last trie that holds the n-gram.
    """

    cdef list tries, mappings
    cdef object counts, struct_memory
    cdef InputLevel* parts  # by depth, then by trie
    cdef size_t part_count

    def __cinit__(self, tries, mappings, counts=None):
        cdef Trie trie
        cdef InputLevel* part
        cdef int depth
        self.tries, self.counts = [each.as_trie() for each in tries], counts
        self.mappings = [np.ascontiguousarray(mapping, np.uint32) for mapping in mappings]
        self.order, self.part_count = max([each.order for each in self.tries]), len(self.tries)
        self.struct_memory = np.zeros(self.order * self.part_count * sizeof(InputLevel), np.uint8)
        self.parts = part = <InputLevel*>writable_address(self.struct_memory, 0)
        for depth in range(self.order):
            references = 0
            for i, trie in enumerate(self.tries):
                part.first_reference = references
                part.mapping = <const word_t*>address(self.mappings[i], trie.size(0) * sizeof(word_t))
                if depth < trie.order:
                    part.level, part.is_top = trie.levels[depth], depth == trie.order - 1
                    references += part.level.size
                    if counts is not None:
                        if len(<Counts?>counts[i][depth]) != part.level.size:
                            raise ValueError("the counts do not match their trie")
                        part.counts = <PyObject*>counts[i][depth]
                if references >= 2**32:
                    raise ValueError(f"the models have over 4 billion {depth + 1}-grams between them")
                part += 1

    def release(self):
        Source.release(self)
        self.tries = self.counts = None

    def first_words(self):
        return [
            (self.mappings[i][:self.parts[i].level.size], self.parts[i].first_reference)
            for i in range(self.part_count)
        ]

    def work(self):
        cdef Trie trie
        work = np.zeros(len(self.starts), np.float64)
        for trie, mapping in zip(self.tries, self.mappings):
            bounds = np.arange(trie.size(0) + 1)
            kept = np.flatnonzero(mapping[:trie.size(0)] != NO_WORD)
            for depth in range(trie.order):
                work[1:] += np.bincount(mapping[kept], np.diff(bounds)[kept], len(work) - 1)
                if depth + 1 < trie.order:
                    bounds = trie.first_children(depth)[bounds]
        return np.cumsum(work / self.order).astype(np.uint64)

    cdef inline const InputLevel* _part(self, int depth, uint32_t reference) noexcept nogil:
        cdef const InputLevel* part = self.parts + depth * self.part_count
        cdef size_t left = self.part_count, half
        while left > 1:
            half = left // 2
            part += half if part[half].first_reference <= reference else 0
            left -= half
        return part

    cdef int extend(self, int depth, Frontier frontier) except -1 nogil:
        cdef const uint64_t* items = <const uint64_t*>frontier.items.data
        cdef Group* groups = <Group*>frontier.groups.data
        cdef uint64_t* children = <uint64_t*>reserve(frontier.spare_items, 0)
        cdef const InputLevel* part
        cdef const InputLevel* below
        cdef const Node* parent
        cdef const Node* child
        cdef size_t i, item, node, start, count = 0
        cdef Group group
        cdef word_t word
        for i in range(frontier.group_count):
            group = groups[min(i + AHEAD, frontier.group_count - 1)]
            if group.size:
                part = self._part(depth - 1, <uint32_t>items[group.start])
                if not part.is_top:
                    node = node_at(&part.level, <uint32_t>items[group.start] - part.first_reference).first_child
                    prefetch(node_at(&part[self.part_count].level, node))
            start = count
            for item in range(groups[i].start, groups[i].start + groups[i].size):
                part = self._part(depth - 1, <uint32_t>items[item])
                if part.is_top:
                    continue
                below = part + self.part_count
                parent = node_at(&part.level, <uint32_t>items[item] - part.first_reference)
                children = <uint64_t*>reserve(
                    frontier.spare_items, (count + parent[1].first_child - parent.first_child) * sizeof(uint64_t)
                )
                for node in range(parent.first_child, parent[1].first_child):
                    child = node_at(&below.level, node)
                    word = NO_WORD if child.word == NO_WORD else part.mapping[child.word]
                    children[count] = _item(word, below.first_reference + node)
                    count += (word != NO_WORD) & (not isnan(child.logprob))
            groups[i] = Group(start, count - start)
        frontier.item_count = count
        memcpy(reserve(frontier.items, count * sizeof(uint64_t)), children, count * sizeof(uint64_t))
        return 0

    cdef void set_values(self, int depth, Frontier frontier, Node* nodes) noexcept nogil:
        cdef const uint64_t* items = <const uint64_t*>frontier.items.data
        cdef const Group* groups = <const Group*>frontier.groups.data
        cdef const InputLevel* part
        cdef size_t i, item, node
        cdef uint64_t payload
        for i in range(frontier.group_count):
            payload = 0
            for item in range(groups[i].start, groups[i].start + groups[i].size):
                part = self._part(depth, <uint32_t>items[item])
                node = <uint32_t>items[item] - part.first_reference
                if part.counts:
                    payload += count_at(<Counts>part.counts, node)
                else:
                    payload = load64(&node_at(&part.level, node).logprob)
                    payload = <uint32_t>payload if part.is_top else payload
            _set_payload(nodes + i, payload)

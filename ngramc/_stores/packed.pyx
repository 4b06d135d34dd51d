"""The compact layout, quantised and bit-packed (see packed.pxd): searching it in place, and writing its records."""

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport NO_NODE, address, equal_mask, lowest_bit, prefetch, word_t, writable_address
from .store cimport Fallback, Match, Scores, walk_levels
from .trie cimport Level, Node, Trie, key_of, node_at

import numpy as np

from .._runtime.errors import COPY_AGAIN, Message
from .trie import NODE_LIMIT as _NODE_LIMIT

BLOCK_RECORDS = BLOCK
RECORD_LIMIT = LONGEST_RECORD

cdef enum:
    SHORT_RUN = 48  # records; up to this, the first guess nearly always prefetches the word's cache line


def unigrams_shape(size, bint is_top):
    """The shape of the uint32 array for `size` unigrams."""
    return size + END_UNIGRAMS, 1 if is_top else 3


def bits_for(count):
    """The width of a field with `count` values."""
    return int(count - 1).bit_length()


def record_bytes(size, bits):
    return (size + END_RECORDS) * bits // 8 + 8


cdef inline word_t _word(const PackedLevel* level, size_t node) noexcept nogil:
    return <word_t>record_at(level, node) & level.word_mask


cdef inline const node_t* _escape(const PackedLevel* level, size_t node) noexcept nogil:
    return level.escapes + min(<size_t>level.bases[node // BLOCK], level.last_escape) * BLOCK + node % BLOCK


cdef inline node_t _first_child(const PackedLevel* level, size_t node) noexcept nogil:
    cdef uint32_t offset = field_of(record_at(level, node), level.offset)
    if offset == level.offset.mask:
        return _escape(level, node)[0]
    return level.bases[node // BLOCK] + offset


cdef inline void _describe(const Layout* layout, int depth, size_t node, Match* match) noexcept nogil:
    cdef const PackedLevel* level = &layout.levels[depth]
    cdef const uint32_t* cells
    cdef uint64_t record
    match.node = node
    if depth == 0:
        cells = layout.unigrams + node * layout.unigram_cells
        match.logprob, match.backoff = (<const Unigram*>cells).logprob, (<const Unigram*>cells).backoff
        match.begin = (<const Unigram*>cells).first_child
        match.end = (<const Unigram*>(cells + layout.unigram_cells)).first_child
        return
    record = record_at(level, node)
    match.logprob = level.logprobs[field_of(record, level.logprob)]
    match.backoff = level.backoffs[field_of(record, level.backoff)]
    if level.bases:
        match.begin, match.end = _first_child(level, node), _first_child(level, node + 1)


cdef inline void _guess(const PackedLevel* level, size_t node, Match* match) noexcept nogil:
    match.node = node  # without a side effect here, GCC drops the whole call, prefetches included
    prefetch(level.records + (max(node, <size_t>match.begin + SEARCHED) - SEARCHED) * level.bits // 8)
    prefetch(level.records + node * level.bits // 8)
    prefetch(level.records + (min(node + SEARCHED, <size_t>match.end) + 2) * level.bits // 8)
    if level.bases:
        prefetch(level.bases + node // BLOCK)


cdef inline void _prefetch(void* layout, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Layout* packed = <const Layout*>layout
    cdef const PackedLevel* level = &packed.levels[depth]
    cdef word_t word = words[match.position]
    if depth == 0:
        prefetch(packed.unigrams + word * packed.unigram_cells)
        prefetch(packed.unigrams + (word + 1) * packed.unigram_cells + 2)
        return
    # Clamping here, and in `_escape`, is what makes scoring safe on a file that was not verified.
    match.end = min(match.end, level.size)
    match.begin = min(match.begin, match.end)
    _guess(level, match.begin + (<uint64_t>key_of(word) * (match.end - match.begin) >> 32), match)


cdef inline size_t _interpolate(const PackedLevel* level, word_t word, const Match* match) noexcept nogil:
    """A better guess than `node`. Keys are spread evenly, so the error falls to about its square root."""
    cdef int64_t gap = <int64_t>(key_of(word) >> 1) - <int64_t>(key_of(_word(level, match.node)) >> 1)
    cdef int64_t node = match.node + ((gap * <int64_t>(match.end - match.begin) + (1 << 30)) >> 31)
    return min(max(node, <int64_t>match.begin), <int64_t>match.end - 1)


cdef inline node_t _locate(const PackedLevel* level, word_t word, Match* match) noexcept nogil:
    """The word's node in the run, or NO_NODE. `match.node` is a first guess."""
    cdef size_t first = match.begin, end = match.end
    if end - first > SEARCHED:
        match.node = _interpolate(level, word, match)
        match.node = _interpolate(level, word, match)
        first = min(max(<size_t>match.node, first + SEARCHED // 2) - SEARCHED // 2, end - SEARCHED)
        if (first > match.begin) & (key_of(word) < key_of(_word(level, first))):
            first = _gallop_down(level, key_of(word), match.begin, first)
        elif (first + SEARCHED < end) & (key_of(word) > key_of(_word(level, first + SEARCHED - 1))):
            first = _gallop_up(level, key_of(word), first + SEARCHED, end)
    cdef uint32_t equal = _equal_four(level, first, word) | _equal_four(level, first + 4, word) << 4
    cdef size_t node = first + lowest_bit(equal | 1 << SEARCHED)
    return node if (equal != 0) & (node < end) else NO_NODE


cdef inline uint32_t _equal_four(const PackedLevel* level, size_t first, word_t word) noexcept nogil:
    return equal_mask(
        _word(level, first), _word(level, first + 1), _word(level, first + 2), _word(level, first + 3), word
    )


# The next three narrow a range to SEARCHED records that hold the key, if any does, and return the first.

cdef size_t _gallop_down(const PackedLevel* level, uint32_t key, size_t begin, size_t end) noexcept nogil:
    cdef size_t step = SEARCHED
    while end - begin > step and key < key_of(_word(level, end - step)):
        end -= step
        step *= 2
    return _bisect(level, key, end - min(step, end - begin), end)


cdef size_t _gallop_up(const PackedLevel* level, uint32_t key, size_t begin, size_t end) noexcept nogil:
    cdef size_t step = SEARCHED
    while end - begin > step and key > key_of(_word(level, begin + step - 1)):
        begin += step
        step *= 2
    return _bisect(level, key, begin, min(begin + step, end))


cdef inline size_t _bisect(const PackedLevel* level, uint32_t key, size_t begin, size_t end) noexcept nogil:
    cdef size_t half, left = end - begin
    while left > SEARCHED:
        half = left // 2
        begin += half if key_of(_word(level, begin + half)) <= key else 0
        left -= half
    return begin


cdef inline void _refine(void* layout, int depth, const word_t* words, Match* matches, int count) noexcept nogil:
    """Leave each look-up's node, or NO_NODE, in `node`. Every pass prefetches for the next."""
    cdef const PackedLevel* level = &(<const Layout*>layout).levels[depth]
    cdef Match* match
    cdef int i
    if depth == 0:
        return
    for i in range(count):
        match = matches + i
        if match.end - match.begin > SHORT_RUN:
            _guess(level, _interpolate(level, words[match.position], match), match)
    for i in range(count):
        match = matches + i
        match.node = _locate(level, words[match.position], match)
        if level.bases:
            prefetch(_escape(level, min(match.node, match.end)))


cdef inline bint _find_refined(void* layout, int depth, const word_t* words, Match* match) noexcept nogil:
    if depth and match.node == NO_NODE:
        return False
    _describe(<const Layout*>layout, depth, match.node if depth else words[match.position], match)
    return True


cdef const void* _vector(array, dtype, size) except? NULL:
    if array.dtype != dtype or array.shape != (size,):
        raise ValueError("an array of the compact layout has the wrong shape")
    return address(array, array.nbytes)


cdef Field _next_field(PackedLevel* level, bits) except *:
    if not 0 <= bits <= 32 or level.bits + bits > LONGEST_RECORD:
        raise ValueError("a record of the compact layout has an impossible width")
    cdef Field field = Field(level.bits, (1 << bits) - 1)
    level.bits += bits
    return field


cdef int _set_level(PackedLevel* level, parts, size_t vocabulary_size, bint is_top) except -1:
    if not 0 <= parts.size <= _NODE_LIMIT:
        raise ValueError("a level of the compact layout has an impossible size")
    level.size, level.bits = parts.size, 0
    level.word_mask = _next_field(level, bits_for(vocabulary_size)).mask
    level.logprob = _next_field(level, bits_for(len(parts.logprobs)))
    level.backoff = _next_field(level, bits_for(len(parts.backoffs)))
    level.offset = _next_field(level, parts.offset_bits)
    level.records = <const uint8_t*>_vector(parts.records, np.uint8, record_bytes(level.size, level.bits))
    level.logprobs = <const float*>_vector(parts.logprobs, np.float32, <size_t>level.logprob.mask + 1)
    level.backoffs = <const float*>_vector(parts.backoffs, np.float32, <size_t>level.backoff.mask + 1)
    level.bases = NULL
    if not is_top:
        level.bases = <const node_t*>_vector(parts.bases, np.uint32, level.size // BLOCK + 1)
        level.last_escape = max(len(parts.escapes) // BLOCK, 1) - 1
        level.escapes = <const node_t*>_vector(parts.escapes, np.uint32, (level.last_escape + 1) * BLOCK)
    return 0


cdef class Packed(Store):
    def __init__(self, unigrams, levels, Fallback fallback, float fallback_value, bint is_checked):
        """`levels` has the arrays and field widths of each order from 2."""
        self.unigrams, self.levels = unigrams, tuple(levels)
        order, size = len(self.levels) + 1, len(unigrams) - END_UNIGRAMS
        if order > MAX_ORDER:
            raise ValueError(f"orders go from 1 to {MAX_ORDER}, not {order}")
        if unigrams.dtype != np.uint32 or unigrams.shape != unigrams_shape(size, order == 1) or size < 1:
            raise ValueError("the array of 1-grams has the wrong shape")
        self.layout.unigrams = <const uint32_t*>address(unigrams, unigrams.nbytes)
        self.layout.unigram_cells, self.layout.levels[0].size = unigrams.shape[1], size
        for depth, parts in enumerate(self.levels, 1):
            _set_level(&self.layout.levels[depth], parts, size, depth == order - 1)
        self.order = order
        self.fallback, self.fallback_value, self.is_checked = fallback, fallback_value, is_checked

    cdef const PackedLevel* level(self, int depth) except NULL:
        if not 0 <= depth < self.order:
            raise IndexError(f"the store has no depth {depth}")
        return &self.layout.levels[depth]

    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        _prefetch(&self.layout, depth, words, match)

    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        _refine(&self.layout, depth, words, match, 1)
        return _find_refined(&self.layout, depth, words, match)

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        walk_levels(&self.layout, _prefetch, _refine, _find_refined, self.order, stream, count, scores)

    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil:
        cdef PackedLevel level = self.layout.levels[depth]
        cdef uint64_t record
        cdef size_t i
        if depth == 0:
            for i in range(end - begin):
                words[i] = begin + i
                logprobs[i] = (<const Unigram*>(self.layout.unigrams + words[i] * self.layout.unigram_cells)).logprob
            return
        for i in range(end - begin):
            record = record_at(&level, begin + i)
            words[i], logprobs[i] = record & level.word_mask, level.logprobs[field_of(record, level.logprob)]

    cdef void describe(self, int depth, node_t node, Match* match) noexcept nogil:
        _describe(&self.layout, depth, node, match)

    def size(self, int depth):
        return self.level(depth).size

    def check(self):
        if not self.is_checked:
            for depth in range(self.order):
                self.check_range(depth, 0, self.size(depth))
            self.is_checked = True

    def check_range(self, int depth, size_t start, size_t stop):
        """Check that some records hold valid word indices and that their runs lie in order within the next level."""
        cdef PackedLevel level = self.level(depth)[0]
        cdef word_t vocabulary_size = self.layout.levels[0].size
        cdef node_t child, following
        cdef bint broken = False
        cdef size_t i
        with nogil:
            stop = min(stop, <size_t>level.size)
            start = min(start, stop)
            if depth:
                for i in range(start, stop):
                    broken |= _word(&level, i) >= vocabulary_size
            if depth + 1 < self.order:
                broken |= _run_start(&self.layout, depth, 0) != 0
                broken |= _run_start(&self.layout, depth, level.size) != self.layout.levels[depth + 1].size
                following = _run_start(&self.layout, depth, start)
                for i in range(start, stop):
                    child, following = following, _run_start(&self.layout, depth, i + 1)
                    broken |= child > following
        if broken:
            raise ValueError(Message(f"the model's {depth + 1}-grams are damaged", COPY_AGAIN))

    def unpack(self, Trie trie not None, int depth):
        """Copy a level into one of the same size in the plain layout."""
        cdef Level level = trie.level(depth)[0]
        if level.size != self.size(depth):
            raise ValueError("the trie's level has another size")
        writable_address(trie.arrays[depth], 0)
        cdef Match match = Match(0, 0, 0, 0, 0, 0)
        cdef Node node
        cdef size_t i
        with nogil:
            for i in range(level.size):
                _describe(&self.layout, depth, i, &match)
                node = Node(
                    _word(&self.layout.levels[depth], i) if depth else i, match.logprob, match.backoff, match.begin
                )
                memcpy(node_at(&level, i), &node, level.width * sizeof(uint32_t))


cdef inline node_t _run_start(const Layout* layout, int depth, size_t node) noexcept nogil:
    if depth == 0:
        return (<const Unigram*>layout.unigrams)[node].first_child
    return _first_child(&layout.levels[depth], node)


def encode(values, lower_bounds):
    """Quantise: the index of the last bound <= each value. The bounds ascend, and number a power of two."""
    values, lower_bounds = np.ascontiguousarray(values, np.float32), np.ascontiguousarray(lower_bounds, np.float32)
    codes = np.zeros(len(values), np.uint32)
    cdef size_t i, first, half, count = len(values), bound_count = len(lower_bounds)
    cdef const float* value = <const float*>address(values, 0)
    cdef const float* bounds = <const float*>address(lower_bounds, 0)
    cdef uint32_t* code = <uint32_t*>writable_address(codes, 0)
    with nogil:
        # Many bisections advance together, so that none waits for its last comparison.
        for first in range(0, count, 256):
            half = bound_count // 2
            while half:
                for i in range(first, min(first + 256, count)):
                    code[i] += half * (bounds[code[i] + half] <= value[i])
                half //= 2
    return codes


def pack_records(fields, records):
    """Fill a byte array with records, lowest bit first. `fields` has each field's values and its width.

    A field with fewer values than the longest is 0 in the remaining records.
    """
    cdef size_t i, given, count = max([len(values) for values, _ in fields]), bits = 0, held = 0
    joined = np.zeros(count, np.uint64)
    cdef uint64_t* record = <uint64_t*>writable_address(joined, 0)
    cdef const uint32_t* field
    for values, width in fields:
        given = len(values)
        field = <const uint32_t*>address(values, given * sizeof(uint32_t))
        with nogil:
            for i in range(given):
                record[i] |= <uint64_t>field[i] << bits
        bits += width
    cdef uint8_t* target = <uint8_t*>writable_address(records, count * bits // 8 + 8)
    cdef uint64_t pending = 0
    with nogil:
        for i in range(count):
            pending |= record[i] << held
            memcpy(target, &pending, 8)
            held += bits
            target += held // 8
            pending = pending >> (held & ~7) if held < 64 else 0
            held %= 8

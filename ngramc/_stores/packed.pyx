"""The compact layout, quantised and bit-packed (see packed.pxd): searching it in place, and writing its records."""

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport address, equal_mask, lowest_bit, prefetch, word_t, writable_address
from .store cimport Fallback, Match, Outcome, Scores, find_level, find_one, walk_levels
from .trie cimport Level, Node, Trie, key_of, node_at

import numpy as np

from .._runtime.errors import COPY_AGAIN, Message
from .trie import NODE_LIMIT as _NODE_LIMIT

BLOCK_RECORDS = BLOCK
RECORD_LIMIT = LONGEST_RECORD

cdef enum:
    MOST_INTERPOLATIONS = 6  # then a search bisects, in case the keys are not spread evenly
    MOST_FIELDS = 4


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


cdef inline void _describe(void* opaque, int depth, node_t node, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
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


cdef inline void _choose_window(const PackedLevel* level, int64_t middle, Match* match) noexcept nogil:
    cdef size_t first = max(min(middle - SEARCHED // 2, <int64_t>match.end - SEARCHED), <int64_t>match.begin)
    match.node = first
    prefetch(level.records + first * level.bits // 8)
    prefetch(level.records + first * level.bits // 8 + level.bits + 8)
    if level.bases:
        prefetch(level.bases + first // BLOCK)


cdef inline void _prefetch(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const PackedLevel* level = &layout.levels[depth]
    cdef word_t word = words[match.position]
    if depth == 0:
        prefetch(layout.unigrams + word * layout.unigram_cells)
        prefetch(layout.unigrams + (word + 1) * layout.unigram_cells + 2)
        return
    # Clamping here, and in `_escape`, is what makes scoring safe on a file that was not verified.
    match.end = min(match.end, level.size)
    match.begin = min(match.begin, match.end)
    _choose_window(level, match.begin + (<uint64_t>key_of(word) * (match.end - match.begin) >> 32), match)


cdef inline Outcome _probe(void* layout, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const PackedLevel* level = &(<const Layout*>layout).levels[depth]
    cdef word_t word = words[match.position]
    cdef word_t window[SEARCHED]
    cdef size_t i, first = match.node
    for i in range(SEARCHED):
        window[i] = _word(level, first + i)
    cdef uint32_t equal = (
        equal_mask(window[0], window[1], window[2], window[3], word)
        | equal_mask(window[4], window[5], window[6], window[7], word) << 4
    )
    cdef size_t is_outside = (equal == 0) & (
        (first > match.begin) & (key_of(word) < key_of(window[0]))
        | (first + SEARCHED < match.end) & (key_of(word) > key_of(window[SEARCHED - 1]))
    )
    match.node = first + lowest_bit(equal | 1 << SEARCHED) % SEARCHED
    return Outcome((equal != 0) & (match.node < match.end) | is_outside, is_outside)


cdef inline void _move_on(void* layout, int depth, const word_t* words, Match* match, int probes) noexcept nogil:
    """Interpolate from the last window. Keys are spread evenly, so the error falls to about its square root."""
    cdef const PackedLevel* level = &(<const Layout*>layout).levels[depth]
    cdef uint32_t key = key_of(words[match.position])
    cdef node_t half
    if probes > MOST_INTERPOLATIONS:
        while match.end - match.begin > SEARCHED:
            half = match.begin + (match.end - match.begin) // 2
            match.begin, match.end = (half, match.end) if key_of(_word(level, half)) <= key else (match.begin, half)
    cdef size_t edge = match.node + (SEARCHED - 1) * (key > key_of(_word(level, match.node)))
    cdef int64_t gap = <int64_t>(key >> 1) - <int64_t>(key_of(_word(level, edge)) >> 1)
    _choose_window(level, <int64_t>edge + (gap * <int64_t>(match.end - match.begin) >> 31) + 1, match)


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
        return find_one(&self.layout, _probe, _move_on, _describe, depth, words, match)

    cdef Py_ssize_t find_many(self, int depth, const word_t* words, Match* matches, Py_ssize_t count) noexcept nogil:
        return find_level(&self.layout, _prefetch, _probe, _move_on, _describe, depth, words, matches, count)

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        walk_levels(&self.layout, _prefetch, _probe, _move_on, _describe, self.order, stream, count, scores)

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


def pack_records(fields):
    """The bytes of records, lowest bit first. `fields` has each one's uint32 values, and how many low bits to keep."""
    cdef const uint32_t* values[MOST_FIELDS]
    cdef int widths[MOST_FIELDS]
    cdef size_t i, field, field_count = len(fields), count = len(fields[0][0]), size = 0, held = 0
    if field_count > MOST_FIELDS or not all(0 <= width <= 32 for _, width in fields):
        raise ValueError("the fields are too many or too wide")
    for field in range(field_count):
        values[field] = <const uint32_t*>address(fields[field][0], count * sizeof(uint32_t))
        widths[field] = fields[field][1]
        size += count * widths[field]
    size = (size + 7) // 8
    records = np.zeros(size + 8, np.uint8)
    cdef uint8_t* target = <uint8_t*>writable_address(records, 0)
    cdef uint64_t pending = 0
    with nogil:
        for i in range(count):
            for field in range(field_count):
                pending |= (values[field][i] & ~(~(<uint64_t>0) << widths[field])) << held
                memcpy(target, &pending, 8)
                held += widths[field]
                target += held // 8
                pending >>= held & ~7
                held %= 8
    return records[:size]

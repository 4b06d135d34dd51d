"""KenLM's trie layout, searched where it lies.

A path runs from an n-gram's last word to its first, so "a b c" is in the run of its suffix "b c". Words are numbered
in the order of their hashes, which spreads a run's words evenly and lets a search guess where one is.
"""

from libc.math cimport signbit
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport LEAD, MAX_ORDER, NO_WORD, address, load64, node_t, prefetch, word_t, writable_address
from .store cimport SPAN, Match, Outcome, Scores, Store, find_one, walk_levels

import numpy as np

cdef enum:
    WINDOW = 4        # records compared at once
    MOST_GUESSES = 5  # then the search bisects
    BLOCK = 32        # records for each entry of a level's `block_highs`


cdef struct Field:
    size_t shift  # within a record
    uint64_t mask
    const uint32_t* values  # the floats that a quantised field stands for, or NULL


cdef struct Level:
    const uint8_t* records
    size_t record_bits
    node_t count
    Field word, logprob, backoff, pointer
    # Where a record has only its pointer's low bits, the rest is the last h with highs[h] <= the record's index.
    size_t pointer_bits
    const node_t* highs
    const node_t* block_highs  # that h for each block's first record, or NULL if pointers are whole


cdef struct Layout:
    Level levels[MAX_ORDER]  # a unigram's record is whole bytes, but is read in the same way
    double per_word          # 1 / the number of words


cdef inline uint64_t _bits(const Level* level, size_t node, const Field* field) noexcept nogil:
    cdef size_t bit = node * level.record_bits + field.shift
    return load64(level.records + bit // 8) >> bit % 8 & field.mask


cdef inline void _prefetch_record(const Level* level, size_t node) noexcept nogil:
    prefetch(level.records + node * level.record_bits // 8)


cdef inline size_t _first_child(const Level* level, size_t node) noexcept nogil:
    cdef size_t high, size, half, low_bits = _bits(level, node, &level.pointer)
    if level.block_highs == NULL:
        return low_bits
    high = level.block_highs[node // BLOCK]
    size = level.block_highs[node // BLOCK + 1] - high + 1
    while size > 2:
        half = size // 2
        high += half * (level.highs[high + half] <= node)
        size -= half
    high += level.highs[high + 1] <= node
    return high << level.pointer_bits | low_bits


cdef inline void _aim_at(const Level* level, Match* match, int64_t start) noexcept nogil:
    """Make the window begin there, or as near as the run allows."""
    match.node = max(min(start, <int64_t>match.end - WINDOW), <int64_t>match.begin)
    _prefetch_record(level, match.node)
    _prefetch_record(level, min(<size_t>match.node + WINDOW, <size_t>match.end))


cdef inline void _prefetch(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const Level* level = &layout.levels[depth]
    if depth == 0:
        _prefetch_record(level, words[match.position])
        _prefetch_record(level, words[match.position] + 1)
        return
    # Clamping here is what makes scoring safe on a damaged file.
    cdef size_t suffix = min(match.node, level[-1].count - 1) if level[-1].count else 0
    match.end = min(_first_child(level - 1, suffix + (level[-1].count != 0)), <size_t>level.count)
    match.begin = min(_first_child(level - 1, suffix), <size_t>match.end)
    cdef double share = _first_word(words, match, depth) * layout.per_word
    _aim_at(level, match, match.begin + <int64_t>(share * (match.end - match.begin)) - WINDOW // 2)


cdef inline word_t _first_word(const word_t* words, const Match* match, int depth) noexcept nogil:
    return words[match.position - min(match.position, <uint32_t>depth)]


cdef inline Outcome _probe(void* layout, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Level* level = &(<const Layout*>layout).levels[depth]
    cdef uint64_t stored, word = _first_word(words, match, depth)
    cdef size_t i, before = 0, is_found = 0, start = match.node, has_any = match.begin < match.end
    cdef size_t last = match.end - has_any
    for i in range(WINDOW):
        stored = _bits(level, min(start + i, last), &level.word)
        before += stored < word
        is_found |= stored == word
    is_found &= has_any
    cdef size_t is_outside = ((before == 0) & (start > match.begin)) | ((before == WINDOW) & (start + WINDOW <= last))
    match.node = min(start + (before & -is_found), last)
    return Outcome(is_found | is_outside, is_outside & ~is_found)


cdef inline void _move_on(void* opaque, int depth, const word_t* words, Match* match, int probes) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const Level* level = &layout.levels[depth]
    cdef int64_t word = _first_word(words, match, depth), start = match.node
    if probes >= MOST_GUESSES:
        _bisect(level, word, match)
        return
    cdef int64_t is_after = <int64_t>_bits(level, start, &level.word) < word
    cdef int64_t edge = min(start + is_after * (WINDOW - 1), <int64_t>match.end - 1)
    cdef double gap = word - <int64_t>_bits(level, edge, &level.word)
    cdef int64_t guess = edge + <int64_t>(gap * layout.per_word * (match.end - match.begin)) - WINDOW // 2 + is_after
    # The new window overlaps the last by one record at most, and by no less would miss an absent word's place.
    _aim_at(level, match, max(guess, edge) if is_after else min(guess, edge - WINDOW + 1))


cdef void _bisect(const Level* level, uint64_t word, Match* match) noexcept nogil:
    cdef node_t middle
    while match.end - match.begin > WINDOW:
        middle = match.begin + (match.end - match.begin) // 2
        if _bits(level, middle, &level.word) <= word:
            match.begin = middle
        else:
            match.end = middle
    match.node = match.begin


cdef inline uint32_t _weight(const Level* level, size_t node, const Field* field) noexcept nogil:
    cdef uint64_t bits = _bits(level, node, field)
    return field.values[bits] if field.values else bits


cdef inline void _describe(void* layout, int depth, node_t node, Match* match) noexcept nogil:
    cdef const Level* level = &(<const Layout*>layout).levels[depth]
    cdef uint32_t logprob = _weight(level, node, &level.logprob), backoff = _weight(level, node, &level.backoff)
    logprob |= <uint32_t>(level.logprob.mask == 0x7FFFFFFFU) << 31  # stored without its sign
    memcpy(&match.logprob, &logprob, 4)
    memcpy(&match.backoff, &backoff, 4)
    match.node, match.begin, match.end = node, 0, 1  # any n-gram may be a longer one's context


cdef Field _field(field, size_t record_bits) except *:
    if field.bits > 57 or field.shift + field.bits > record_bits:
        raise ValueError("a field does not fit its record")
    cdef Field opened = Field(field.shift, (<uint64_t>1 << <int>field.bits) - 1, NULL)
    if field.values is not None:
        opened.values = <const uint32_t*>address(field.values, 4 * (opened.mask + 1))
    return opened


cdef class SuffixTrie(Store):
    """`levels` are as _formats/kenlm_trie.py describes them. `numbers` has KenLM's number for each word index."""

    cdef Layout layout
    cdef const word_t* numbers
    cdef list arrays

    def __init__(self, levels, numbers):
        if not 1 < len(levels) <= MAX_ORDER or not numbers.max() < levels[0].count:
            raise ValueError("the levels do not match the vocabulary")
        self.arrays = [tuple(levels), numbers]
        self.numbers = <const word_t*>address(numbers, 4 * len(numbers))
        for depth, level in enumerate(levels):
            self._open(&self.layout.levels[<int>depth], level)
        self.layout.per_word = 1.0 / levels[0].count
        self.order = len(levels)

    cdef int _open(self, Level* opened, level) except -1:
        if level.count >= NO_WORD - WINDOW:
            raise ValueError("an order has over 4 billion n-grams")
        opened.count, opened.record_bits, opened.pointer_bits = level.count, level.record_bits, level.pointer.bits
        opened.records = <const uint8_t*>address(level.packed, (level.count + 1) * level.record_bits // 8 + 8)
        opened.word, opened.logprob = _field(level.word, opened.record_bits), _field(level.logprob, opened.record_bits)
        opened.backoff = _field(level.backoff, opened.record_bits)
        opened.pointer = _field(level.pointer, opened.record_bits)
        if level.pointer_highs is not None:
            self._index_highs(opened, level.pointer_highs)
        return 0

    cdef int _index_highs(self, Level* level, highs) except -1:
        cdef size_t block, high = 0, block_count = level.count // BLOCK + 2, last = len(highs) - 1
        if len(highs) < 2 or highs[-1] != NO_WORD:
            raise ValueError("the pointers' high bits have no end")
        blocks = np.empty(block_count, np.uint32)
        self.arrays.append(blocks)
        cdef node_t* block_highs = <node_t*>writable_address(blocks, 0)
        level.highs, level.block_highs = <const node_t*>address(highs, 4 * len(highs)), block_highs
        for block in range(block_count):
            while high + 1 < last and level.highs[high + 1] <= block * BLOCK:
                high += 1
            block_highs[block] = high
        return 0

    def backoff_of(self, list ngram not None):
        cdef word_t words[MAX_ORDER]
        cdef Match matches[MAX_ORDER]
        cdef int depth, last = len(ngram) - 1
        if not 0 <= last < self.order:
            raise IndexError(f"the store has no n-grams of {len(ngram)} words")
        for depth in range(last + 1):
            words[last - depth], matches[depth] = ngram[last - depth], Match(last, 0, 0, 0, 0, 0)
            if not self.find_ngram(depth, words, matches + depth):
                return None
        return matches[last].backoff if last + 1 < self.order else 0.0

    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        if depth == 0:
            _prefetch_record(self.layout.levels, self.numbers[words[match.position]])

    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        # A path continues from the suffix, not the context. So the caller keeps an array of matches, by depth, and
        # `match[-1]` is the suffix that it has just found. Generation does not, and gets an unpacked copy.
        cdef uint32_t position = match.position
        cdef word_t first = self.numbers[_first_word(words, match, depth)]
        match.position = 0
        if depth:
            match.node = match[-1].node
            _prefetch(&self.layout, depth, &first, match)
        cdef bint is_found = find_one(&self.layout, _probe, _move_on, _describe, depth, &first, match)
        # A backoff of -0.0 lets a state drop the n-gram. A suffix that build_binary added may still have it as context.
        match.position, match.end = position, match.backoff != 0 or not signbit(match.backoff)
        return is_found

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        cdef word_t numbered[SPAN]
        cdef int i
        for i in range(count):
            numbered[i] = NO_WORD if stream[i] == NO_WORD else self.numbers[stream[i] & ~LEAD] | stream[i] & LEAD
        walk_levels(&self.layout, _prefetch, _probe, _move_on, _describe, self.order, numbered, count, scores)

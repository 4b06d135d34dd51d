"""Find the words whose pieces depend on the text before them.

SentencePiece's unigram model adds up scores in float32 from the start of the sentence. "xxx" costs the same as "x xx"
and as "xx x", so which of them wins depends on how that running total rounds. Far into a long text the same holds for
segmentations that merely come close. A word is safe to cache while the lead of its best segmentation over the second
best is more than rounding can add up to.
"""

cimport cython
from libc.math cimport INFINITY

from ..._runtime.base cimport reserve, writable_address

import numpy as np

cdef enum:
    UNKNOWN_PENALTY = 10  # an unknown character costs this much more than the rarest piece
    MOST_SLOTS = (1 << 24) - 2  # so that a node and a byte fit in a key

cdef double ROUNDING = 1.01 / 2 ** 24  # the relative error of one addition, and a little for the total's own


cdef struct Paths:
    # The two cheapest ways to segment a word up to some byte.
    double best, second
    size_t pieces  # in the best


@cython.final
cdef class Margins:
    """Made from each piece's UTF-8 and score."""

    def __cinit__(self, list pieces not None, list scores not None):
        cdef bytes spelling
        cdef double score
        cdef uint8_t byte
        cdef uint32_t node, key
        self.slot_count = 1 + 5 * sum(map(len, pieces)) // 4
        if self.slot_count > MOST_SLOTS:
            raise OverflowError("the pieces are too many")
        self.table = np.zeros(self.slot_count, np.uint64)
        self.edges = <Edge*>writable_address(self.table, 0)
        for spelling, score in zip(pieces, scores):
            node = self.slot_count
            for byte in spelling:
                key = _key(node, byte)
                node = _slot(self, key)
                if not self.edges[node].key:
                    self.edges[node] = Edge(key, INFINITY)
            if spelling:
                self.edges[node].cost = -score
            self.unknown_cost = max(self.unknown_cost, UNKNOWN_PENALTY - score)

    cdef int measure(self, const uint8_t* pieces, size_t size, Scratch scratch, Margin* margin) except -1 nogil:
        """Measure a word, given as its pieces with spaces between them."""
        cdef Paths* paths = <Paths*>reserve(scratch, (size + 1) * (sizeof(Paths) + 1))
        cdef uint8_t* word = <uint8_t*>(paths + size + 1)
        cdef size_t i, start = 0, width, length = 0, characters = 0
        cdef uint32_t node
        cdef double cost
        cdef bint is_known
        for i in range(size):
            word[length] = pieces[i]
            length += pieces[i] != c" "
            paths[i + 1] = Paths(INFINITY, INFINITY, 0)
        paths[0] = Paths(0, INFINITY, 0)
        while start < length:
            width = 1 + (word[start] >= 0xC0) + (word[start] >= 0xE0) + (word[start] >= 0xF0)
            width = min(width, length - start)
            node, is_known = self.slot_count, False
            for i in range(start, length):
                node = _slot(self, _key(node, word[i]))
                if not self.edges[node].key:
                    break
                cost = self.edges[node].cost
                if cost <= 0:  # a special symbol, whose cost differs between releases of the library
                    margin[0] = Margin(length * self.unknown_cost, 0)
                    return 0
                is_known |= (i + 1 == start + width) & (cost < INFINITY)
                _extend(paths + start, cost, paths + i + 1)
            if not is_known:
                _extend(paths + start, self.unknown_cost, paths + start + width)
            start += width
            characters += 1
        # Each piece of either segmentation is one addition.
        cdef double lead = paths[length].second - paths[length].best
        margin[0] = Margin(paths[length].best, lead / (ROUNDING * (paths[length].pieces + characters + 1)))
        return 0


cdef inline uint32_t _key(uint32_t node, uint8_t byte) noexcept nogil:
    return (node + 1) << 8 | byte


cdef inline uint32_t _slot(Margins self, uint32_t key) noexcept nogil:
    """Where the key is, or would go."""
    cdef uint32_t slot = (key * 0x9E3779B97F4A7C15ULL >> 32) * self.slot_count >> 32
    while self.edges[slot].key and self.edges[slot].key != key:
        slot = slot + 1 if slot + 1 < self.slot_count else 0
    return slot


cdef inline void _extend(const Paths* before, double cost, Paths* after) noexcept nogil:
    cdef double best = before.best + cost
    after.pieces = before.pieces + 1 if best < after.best else after.pieces
    after.second = min(min(after.second, before.second + cost), max(best, after.best))
    after.best = min(after.best, best)

"""Score from the longest n-gram down, through a hash table that is derived from a trie.

The kernel makes a look-up for each order that matches. Where nearly all do, as with characters, it is quicker to
try the whole n-gram first. Both ways add the same floats in the same order, so their results are identical.
"""

cimport cython
from libc.stdint cimport uint32_t

from .._runtime.base cimport AHEAD, LEAD, NO_WORD, lowest_bit, prefetch, strided_equal_mask, writable_address
from .._stores.store cimport BACKOFF
from .._stores.trie cimport Level, Node, Trie, node_at
from .kernel cimport score_stream

import threading

import numpy as np

from .._runtime.workspace import zeros

cdef enum:
    MOST_BYTES = 256 << 20
    BUCKET = 4          # entries
    SLOTS_A_BUCKET = 2  # of the trie, so that the table is at most half full
    GROUP = 256         # look-ups whose memory reads overlap
    COST_OF_A_SLOT = 6  # to index, in half look-ups
    RECENT = 1 << 12    # the savings remembered once there is an index, so that a change of text soon shows


cdef TopDownIndex index_for(Store store):
    """An index that is not built yet, or None if the store can have none."""
    if not isinstance(store, Trie) or store.fallback != BACKOFF or store.order == 1:
        return None
    slots = sum([store.size(depth) for depth in range(store.order)])
    bits, buckets = store.size(0).bit_length(), slots // SLOTS_A_BUCKET + 1
    if bits * store.order > 64 or buckets * BUCKET * sizeof(Entry) > MOST_BYTES:
        return None
    cdef TopDownIndex index = TopDownIndex.__new__(TopDownIndex)
    index.store, index.lock, index.cost = store, threading.Lock(), COST_OF_A_SLOT * slots
    index.table = Table(NULL, buckets, store.order, bits)
    return index


@cython.final
cdef class TopDownIndex:
    """Threads share one. It is built under a lock, and never changes afterwards."""

    def __init__(self):
        raise TypeError("a model makes its own index")

    @property
    def nbytes(self):
        return 0 if self.memory is None else self.memory.nbytes

    cdef bint is_ready(self, int64_t savings) except -1 with gil:
        """Build the table if it would have paid for itself. No thread waits: the kernel serves meanwhile."""
        if not self.lock.acquire(False):
            return False
        try:
            if self.memory is None and savings >= self.cost:
                self.build()
            return self.memory is not None
        except MemoryError:
            return False
        finally:
            self.lock.release()

    cdef int build(self) except -1:
        cdef Trie trie = <Trie>self.store
        cdef Table table = self.table
        cdef size_t total = sum([trie.size(depth) for depth in range(trie.order)]), start = 0
        cdef int level
        memory, key_memory = zeros((table.buckets + 1) * BUCKET * sizeof(Entry), np.uint8), zeros(total, np.uint64)
        table.entries = <Entry*>((<size_t>writable_address(memory, 0) + 63) // 64 * 64)
        cdef uint64_t* keys = <uint64_t*>writable_address(key_memory, 0)
        with nogil:
            for start in range(trie.levels[0].size):
                keys[start] = start + 1
            for level in range(1, trie.order):
                _extend_keys(trie.levels, level, table.bits, keys)
                keys += trie.levels[level - 1].size
            # The longest go in first, so that the commonest look-ups end in their own bucket.
            for level in range(trie.order - 1, -1, -1):
                _insert_level(&table, trie.levels + level, keys, level + 1 == trie.order)
                keys -= trie.levels[level - 1].size if level else 0
        self.table.entries, self.memory = table.entries, memory
        return 0


cdef void _extend_keys(const Level* levels, int depth, int bits, uint64_t* parent_keys) noexcept nogil:
    """Write a level's keys after its parents', leaving 0 for holes. Safe on a damaged trie."""
    cdef const Level* parents = levels + depth - 1
    cdef uint64_t* keys = parent_keys + parents.size
    cdef size_t parent, end, child = 0
    cdef word_t word
    for parent in range(parents.size):
        end = min(node_at(parents, parent + 1).first_child, levels[depth].size)
        while child < end:
            word = node_at(levels + depth, child).word
            keys[child] = (parent_keys[parent] << bits | word + 1) * (word < levels[0].size)
            child += 1


cdef void _insert_level(const Table* table, const Level* level, const uint64_t* keys, bint is_top) noexcept nogil:
    cdef const Node* node
    cdef Entry* entry
    cdef size_t slot
    for slot in range(level.size):
        if slot + AHEAD < level.size:
            prefetch(_bucket(table, keys[slot + AHEAD]))
        if keys[slot]:
            node, entry = node_at(level, slot), _search(table, keys[slot])
            entry.key, entry.logprob, entry.backoff = keys[slot], node.logprob, 0 if is_top else node.backoff


cdef inline Entry* _bucket(const Table* table, uint64_t key) noexcept nogil:
    return table.entries + ((key * 0x9E3779B97F4A7C15ULL >> 32) * table.buckets >> 32) * BUCKET


cdef inline Entry* _search(const Table* table, uint64_t key) noexcept nogil:
    """The key's entry, or the empty one where it belongs."""
    cdef Entry* entry = _bucket(table, key)
    while entry.key != key and entry.key:
        entry = entry + 1 if entry + 1 < table.entries + table.buckets * BUCKET else table.entries
    return entry


cdef struct Lookup:
    uint64_t key
    const Entry* bucket
    size_t position


cdef inline void _start(const Table* table, Lookup* lookup, uint64_t key, size_t position) noexcept nogil:
    lookup.key, lookup.position = key, position
    lookup.bucket = _bucket(table, key)
    prefetch(lookup.bucket)


cdef inline const Entry* _find(const Table* table, const Lookup* lookup) noexcept nogil:
    """The key's entry, or an empty one. Comparing the low halves of a bucket's keys nearly always settles it."""
    cdef uint32_t equal = strided_equal_mask(<const uint32_t*>lookup.bucket, 4, <uint32_t>lookup.key)
    cdef const Entry* entry = lookup.bucket + lowest_bit(equal | 1 << BUCKET - 1)
    return entry if entry.key == lookup.key or not entry.key else _search(table, lookup.key)


cdef void _score_group(
    const Table* table, Lookup* lookups, size_t count, float* logprobs, uint8_t* lengths
) noexcept nogil:
    """Score n-grams of the given lengths. One that is absent is its suffix's score plus its context's backoff."""
    cdef Lookup contexts[GROUP]
    cdef const Entry* entry
    cdef size_t i, position, absent = 0
    cdef uint64_t key
    for i in range(count):
        key, entry, position = lookups[i].key, _find(table, lookups + i), lookups[i].position
        if entry.key or lengths[position] == 1:
            logprobs[position] = entry.logprob
            continue
        lengths[position] -= 1
        _start(table, lookups + absent, key & (<uint64_t>1 << table.bits * lengths[position]) - 1, position)
        _start(table, contexts + absent, key >> table.bits, position)
        absent += 1
    if absent:
        _score_group(table, lookups, absent, logprobs, lengths)

    for i in range(absent):
        entry = _find(table, contexts + i)
        logprobs[contexts[i].position] += entry.backoff if entry.key else <float>-0.0


cdef void _score_stream(
    Table table, const word_t* words, size_t count, float* logprobs, uint8_t* lengths
) noexcept nogil:
    cdef Lookup lookups[GROUP]
    cdef Lookup* lookup
    cdef uint64_t key = 0, mask = ~(<uint64_t>0) >> 64 - table.bits * table.order
    cdef size_t position, start = 0
    cdef int length = 0
    while start < count:
        lookup = lookups
        for position in range(start, min(start + GROUP, count)):
            if words[position] >= LEAD:
                length = words[position] != NO_WORD
                key = ((words[position] & ~LEAD) + 1) * length
                logprobs[position] = lengths[position] = 0
                continue
            key = (key << table.bits | words[position] + 1) & mask
            length += length < table.order
            lengths[position] = length
            _start(&table, lookup, key, position)
            lookup += 1
        _score_group(&table, lookups, lookup - lookups, logprobs, lengths)
        start += GROUP


@cython.final
cdef class Chooser:
    """Picks the kernel or the index for one thread, by how deep the matches have lately been."""

    def __cinit__(self, TopDownIndex index not None):
        self.index, self.next_request = index, min(<int64_t>RECENT, index.cost)

    cdef int score(self, const word_t* words, Py_ssize_t count, float* logprobs, uint8_t* lengths) except -1 nogil:
        cdef Py_ssize_t i
        cdef int64_t matched = 0, order = self.index.table.order
        if self.has_index and self.savings:
            _score_stream(self.index.table, words, count, logprobs, lengths)
        else:
            score_stream(self.index.store, words, count, logprobs, lengths)
        for i in range(count):
            matched += lengths[i]
        # For a match of L words, the kernel makes L look-ups and the index 1 + 2 (order - L). It must win by half.
        self.savings = max(self.savings + 6 * matched - (4 * order + 3) * count, 0)
        if self.has_index:
            self.savings = min(self.savings, <int64_t>RECENT)
        elif self.savings >= self.next_request:
            self.has_index = self.index.is_ready(self.savings)
            self.next_request = max(self.index.cost, self.savings + self.savings // 8)
        return 0

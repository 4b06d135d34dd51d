"""The distribution after a context, as backoff levels, for every estimator and layout. See successors.pxd."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .._runtime.sorting cimport sort_items
from .._stores.store cimport ADDITIVE, SPAN, STUPID
from .table_cache cimport resized


@cython.final
cdef class Successors:
    """Reads the words that can follow a context.

    The store must have passed `check`. Runs and words are bounded all the same, as a mapped file may change.
    """

    def __cinit__(self, Store store not None, Vocabulary vocabulary not None):
        cdef Match last
        cdef node_t slots = vocabulary.size
        cdef int depth
        self.store, self.vocabulary = store, vocabulary
        self.size, self.unk, self.bos, self.eos = vocabulary.size, vocabulary.unk, vocabulary.bos, vocabulary.eos
        self.key_count = 2  # the unigrams, and the flat unigrams
        for depth in range(1, store.order):
            if slots:
                store.describe(depth - 1, slots - 1, &last)
                slots = last.end
            self.slots[depth], self.first_keys[depth] = slots, self.key_count
            self.key_count += slots // LONG_RUN + 1

    cdef void find_levels(
        self, const Context* context, int length, bint seen_only, BackoffLevels* levels
    ) noexcept nogil:
        cdef int depth = length, history = context.history if length == context.length else length
        cdef bint is_additive = self.store.fallback == ADDITIVE and history and not seen_only
        cdef double penalty = self.store.fallback_value if self.store.fallback == STUPID else 0
        cdef double offset = penalty * (history - length)
        cdef const Match* match
        cdef BackoffLevel* level = levels.level
        levels.count = 0
        if is_additive and length < history:
            depth, offset = 0, self.store.fallback_value
        while depth:
            match = context.matches + depth - 1
            if match.begin < match.end <= self.slots[depth]:
                level.context, level.depth, level.is_flat, level.offset = match[0], depth, False, offset
                level.context.position = 0
                level.key = key_of_run(self, depth, match.begin)
                level += 1
                levels.count += 1
            offset += match.backoff + penalty
            if seen_only or not is_possible(offset):
                return
            depth = 0 if is_additive else depth - 1
        level.context = Match(0, 0, 0, self.size, 0, 0)
        level.depth, level.is_flat, level.key, level.offset = 0, is_additive, is_additive, offset
        levels.count += is_possible(offset)

    cdef node_t read(self, const BackoffLevel* level, Entry* entries) noexcept nogil:
        cdef word_t words[SPAN]
        cdef float logprobs[SPAN]
        cdef node_t i, size, count = 0, begin = level.context.begin
        cdef word_t word, unk = self.unk, bos = self.bos, words_end = self.size
        while begin < level.context.end:
            size = min(level.context.end - begin, <node_t>SPAN)
            self.store.read(level.depth, begin, begin + size, words, logprobs)
            for i in range(size):
                word = words[i]
                entries[count].word, entries[count].logprob = word, flattened(level, logprobs[i])
                count += (word < words_end) & (word != unk) & (word != bos) & is_possible(logprobs[i])
            begin += size
        return count

    cdef node_t read_shadowed(self, const BackoffLevel* level, Entry* entries) noexcept nogil:
        cdef word_t words[SPAN]
        cdef float logprobs[SPAN]
        cdef Match matches[SPAN]
        cdef const BackoffLevel* above = level - 1
        cdef node_t i, size, kept, count = 0, begin = above.context.begin
        while begin < above.context.end:
            size = min(above.context.end - begin, <node_t>SPAN)
            self.store.read(above.depth, begin, begin + size, words, logprobs)
            kept = 0
            for i in range(size):
                if words[i] < self.size and words[i] != self.unk and words[i] != self.bos and words[i] != self.eos:
                    words[kept] = words[i]
                    prefetch_word(self.store, level, words + kept, matches + kept)
                    kept += 1
            for i in range(kept):
                if self.store.find_ngram(level.depth, words + i, matches + i) and is_possible(matches[i].logprob):
                    entries[count] = Entry(words[i], flattened(level, matches[i].logprob))
                    count += 1
            begin += size
        return count

    cdef double logprob_of(self, const BackoffLevels* levels, word_t word) noexcept nogil:
        cdef Match match
        cdef int i
        for i in range(levels.count):
            if holds(self.store, levels.level + i, word, &match):
                if not is_possible(match.logprob):
                    break
                return levels.level[i].offset + flattened(levels.level + i, match.logprob)
        return -INFINITY


cdef inline uint32_t _flip(uint32_t bits) noexcept nogil:
    """From a float's bits to a key that ascends as the float descends, and back."""
    return bits if bits >> 31 else bits ^ 0x7FFFFFFFU


cdef int sort_entries(Entry* entries, size_t count) except -1 nogil:
    cdef size_t i, j
    cdef Entry entry
    if count < LONG_RUN:
        for i in range(1, count):
            entry, j = entries[i], i
            while j and precedes(entry.logprob, entry.word, entries[j - 1].logprob, entries[j - 1].word):
                entries[j] = entries[j - 1]
                j -= 1
            entries[j] = entry
        return 0

    cdef uint64_t* items = <uint64_t*>resized(NULL, 2 * count * sizeof(uint64_t))
    cdef uint32_t bits
    cdef float logprob
    cdef bint is_by_word = True
    for i in range(count):
        logprob = entries[i].logprob if entries[i].logprob else 0  # not -0
        memcpy(&bits, &logprob, sizeof(bits))
        items[i] = <uint64_t>entries[i].word << 32 | _flip(bits)
        is_by_word &= i == 0 or items[i - 1] < items[i]
    if not is_by_word:
        sort_items(items, items + count, count)
    for i in range(count):
        items[i] = items[i] << 32 | items[i] >> 32
    sort_items(items, items + count, count)
    for i in range(count):
        bits = _flip(items[i] >> 32)
        entries[i].word = <word_t>items[i]
        memcpy(&entries[i].logprob, &bits, sizeof(bits))
    free(items)
    return 0

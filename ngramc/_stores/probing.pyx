"""KenLM's probing layout: hash tables for the vocabulary and for each order."""

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport LEAD, MAX_ORDER, NO_WORD, address, load64, node_t, prefetch, word_t, writable_address
from .._text.transcoder cimport Text, view_text
from .._text.vocabulary cimport Span, Vocabulary
from .store cimport SHORT_SPAN, Match, Outcome, Scores, Store, find_level, find_one, walk_levels

import re

import numpy as np

from .._text.vocabulary import MARKERS


# KenLM's hash tables. An entry starts with its 64-bit key, which is 0 if it is empty. A search starts at the
# key modulo the number of buckets, and goes on linearly.

cdef struct Table:
    const uint8_t* start
    const uint8_t* end
    size_t width  # bytes in an entry
    uint64_t buckets


cdef inline size_t prefetch_bucket(const Table* table, uint64_t key) noexcept nogil:
    """Prefetch the bucket where the search for a key starts, and return it."""
    cdef size_t bucket = key % table.buckets
    prefetch(table.start + bucket * table.width)
    prefetch(table.start + bucket * table.width + 64)
    prefetch(table.start + bucket * table.width + 104)  # a search that fails reads five buckets on average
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


cdef int open_table(Table* table, object entries, size_t least_width) except -1:
    table.buckets, table.width = entries.shape
    if table.width < least_width or table.buckets >> 32:
        raise ValueError("a hash table has over 4 billion buckets, or entries of the wrong size")
    table.start = <const uint8_t*>address(entries, table.buckets * table.width)
    table.end = table.start + table.buckets * table.width
    # Without an empty bucket, every search that fails would read the whole table.
    cdef const uint8_t* entry = table.start
    while entry < table.end and load64(entry):
        entry += table.width
    if entry == table.end:
        raise ValueError("a hash table has no empty bucket")
    return 0


def insert_entries(entries, keys, values):
    """Add to a table, in order, each uint64 key with its row of uint32 `values`. It must have room for them all."""
    cdef Table table
    cdef size_t i, count = len(keys), cells = values.shape[1], cell
    cdef size_t homes[GROUP]
    open_table(&table, entries, 8 + 4 * cells)
    writable_address(entries, 0)
    cdef const uint8_t* key = <const uint8_t*>address(keys, 8 * count)
    cdef const uint8_t* value = <const uint8_t*>address(values, 4 * cells * count)
    cdef uint8_t* entry
    with nogil:
        for i in range(count + GROUP):
            if i >= GROUP:
                entry = <uint8_t*>table.start + homes[i % GROUP] * table.width
                while load64(entry):
                    entry = <uint8_t*>(table.start if entry + table.width == table.end else entry + table.width)
                memcpy(entry, key + 8 * (i - GROUP), 8)
                for cell in range(cells):
                    memcpy(entry + 8 + 4 * cell, value + 4 * (cells * (i - GROUP) + cell), 4)
            if i < count:
                homes[i % GROUP] = prefetch_bucket(&table, load64(key + 8 * i))


cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object string)

cdef enum:
    GROUP = 64  # look-ups whose memory reads overlap
    PADDING = 8
    FEW_WORDS = 12  # so few that bigrams and trigrams are prefetched without waiting for the levels below

cdef uint64_t MURMUR = 0xC6A4A7935BD1E995ULL


cdef inline uint64_t _hash(const uint8_t* text, size_t length) noexcept nogil:
    """Reads PADDING bytes past the text."""
    return _murmur(text, length, load64(text + length - length % 8) & ~(~(<uint64_t>0) << 8 * (length % 8)))


cdef inline uint64_t _murmur(const uint8_t* text, size_t length, uint64_t tail) noexcept nogil:
    """MurmurHash64A, seed 0. `tail` is the bytes that follow the last whole eight."""
    cdef uint64_t block, mixed = length * MURMUR
    while length >= 8:
        block = load64(text) * MURMUR
        mixed = (mixed ^ (block ^ block >> 47) * MURMUR) * MURMUR
        text += 8
        length -= 8
    mixed = (mixed ^ tail) * (MURMUR if length else 1)
    mixed = (mixed ^ mixed >> 47) * MURMUR
    return mixed ^ mixed >> 47


cdef uint64_t _hash_of(bytes spelling) except? 0:
    cdef bytes padded = spelling + bytes(PADDING)
    return _hash(padded, len(spelling))


def word_hashes(spellings):
    """KenLM's hash of each byte string."""
    return np.array([_hash_of(spelling) for spelling in spellings], np.uint64)


@cython.final
cdef class HashedVocabulary(Vocabulary):
    """The vocabulary of a KenLM binary, which finds a token by its hash alone.

    `entries` maps hashes to word indices below `stored`; <unk> is 0. If the file lacks <s> or </s>, they come next.
    `text` has the stored tokens, each ending in a NUL, or is None if the file omits them.
    """

    cdef readonly word_t stored
    cdef Table table
    cdef object entries, text, spaced
    cdef list spellings

    def __init__(self, entries, word_t stored, text):
        if not 0 < stored < 1 << 30:
            raise ValueError("the vocabulary has an impossible size")
        open_table(&self.table, entries, 12)
        self.entries, self.text = entries, text
        self.size = self.stored = stored
        self.bos, self.eos = self._marker(b"<s>"), self._marker(b"</s>")

    cdef word_t _marker(self, bytes spelling) except 0:
        cdef word_t word = self._find_spelling(spelling)
        if word and word != self.bos:
            return word
        self.size += 1
        return self.size - 1

    cdef inline word_t _find(self, uint64_t key, size_t bucket) noexcept nogil:
        cdef const uint8_t* entry = entry_of(&self.table, key, bucket)
        cdef uint32_t word = 0
        if entry:
            memcpy(&word, entry + 8, 4)
        return word if word < self.stored else 0

    cdef word_t _find_spelling(self, bytes spelling) except? 0:
        cdef uint64_t key = _hash_of(spelling)
        return self._find(key, prefetch_bucket(&self.table, key))

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil:
        cdef uint64_t keys[GROUP]
        cdef Py_ssize_t i, group
        while count > 0:
            group = min(count, <Py_ssize_t>GROUP)
            for i in range(group):
                keys[i] = _hash(text + spans[i].start, spans[i].end - spans[i].start)
                words[i] = prefetch_bucket(&self.table, keys[i])
            for i in range(group):
                words[i] = self._find(keys[i], words[i])
            if self.size > self.stored:
                for i in range(group):
                    if keys[i] == BOS_HASH or keys[i] == EOS_HASH:
                        words[i] = self.bos if keys[i] == BOS_HASH else self.eos
            spans += group
            words += group
            count -= group
        return 0

    cdef word_t find_quickly(self, str token) except? 0:
        cdef Text text
        view_text(token, &text)
        if not PyUnicode_IS_COMPACT_ASCII(token):
            return NO_WORD
        # A str has no padding after its text, but has the object's header before it.
        cdef uint64_t last = load64(<const uint8_t*>text.data + text.length - 8)
        cdef uint64_t key = _murmur(<const uint8_t*>text.data, text.length, last >> 8 >> 8 * (7 - text.length % 8))
        return self._find(key, key % self.table.buckets) or NO_WORD

    def find(self, token):
        if not isinstance(token, str):
            return None
        if token in MARKERS:
            return (self.unk, self.bos, self.eos)[MARKERS.index(token)]
        try:
            return self._find_spelling(token.encode("utf-8", "surrogateescape")) or None
        except UnicodeEncodeError:
            return None

    cpdef object token(self, word_t word):
        if self.spellings is None:
            self.check()
            spellings = bytes(self.text).decode("utf-8", "surrogateescape").split("\0")[:self.stored]
            spellings += ["<s>"] * (self.bos >= self.stored) + ["</s>"] * (self.eos >= self.stored)
            with cython.critical_section(self):
                if self.spellings is None:  # or another thread may be reading its own
                    self.spellings = spellings
        if word >= len(self.spellings):
            raise IndexError(word)
        return self.spellings[word]

    def check(self):
        if self.text is None:
            raise ValueError(
                "this KenLM file was built with -v and holds no words, so it can only score; "
                "load the ARPA file that it was built from"
            )

    def has_spaced_tokens(self):
        if self.spaced is None:
            self.spaced = self.text is not None and re.search(rb"[\t-\r ]", self.text.data) is not None
        return self.spaced


cdef uint64_t BOS_HASH = _hash(b"<s>\0\0\0\0\0", 3), EOS_HASH = _hash(b"</s>\0\0\0\0", 4)


cdef struct Layout:
    const uint8_t* unigrams
    size_t unigram_width
    word_t stored  # word indices from here on are markers that the file lacks, which act as <unk>
    int top_depth
    Table tables[MAX_ORDER]  # by depth, from 1; keyed by a hash of the whole n-gram


cdef inline uint64_t _stored_word(const Layout* layout, word_t word) noexcept nogil:
    word &= ~LEAD
    return word if word < layout.stored else 0


cdef inline uint64_t _longer_key(const Layout* layout, uint64_t suffix_key, word_t first) noexcept nogil:
    return suffix_key * 8978948897894561157ULL ^ (_stored_word(layout, first) + 1) * 17894857484156487943ULL


cdef inline void _prefetch(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const word_t* last = words + match.position
    cdef uint64_t key = _stored_word(layout, last[0])
    cdef int back
    if depth == 0:
        prefetch(layout.unigrams + key * layout.unigram_width)
        return
    if <uint32_t>depth > match.position:  # `words` does not reach back to the n-gram's start, so it cannot be hashed
        return
    for back in range(1, depth + 1):
        key = _longer_key(layout, key, last[-back])
    _prefetch_key(&layout.tables[depth], key, match)


cdef inline void _prefetch_from_suffix(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    """As `_prefetch`, for the kernel: the suffix has been found, and its entry holds the hash of all but one word."""
    cdef const Layout* layout = <const Layout*>opaque
    if depth == 0:
        _prefetch(opaque, 0, words, match)
        return
    cdef const Table* shorter = &layout.tables[depth - 1]
    cdef uint64_t key = (
        load64(shorter.start + match.node * shorter.width) if depth > 1 else _stored_word(layout, match.node)
    )
    _prefetch_key(&layout.tables[depth], _longer_key(layout, key, words[match.position - depth]), match)


cdef inline void _prefetch_key(const Table* table, uint64_t key, Match* match) noexcept nogil:
    match.node = prefetch_bucket(table, key)
    match.begin, match.end = <uint32_t>key, key >> 32  # carries the key to `_probe`


cdef inline Outcome _probe(void* layout, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Table* table = &(<const Layout*>layout).tables[depth]
    cdef const uint8_t* entry = entry_of(table, <uint64_t>match.end << 32 | match.begin, match.node)
    if entry == NULL:
        return Outcome(0, 0)
    cdef size_t offset = entry - table.start
    # A division by a constant is several times as fast, and these are the usual widths.
    match.node = offset // 16 if table.width == 16 else offset // 12 if table.width == 12 else offset // table.width
    return Outcome(1, 0)


cdef inline Outcome _probe_ahead(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    """As `_probe`, but a hit prefetches the longer n-gram at once, before its context is known to be stored."""
    cdef const Layout* layout = <const Layout*>opaque
    cdef uint64_t key = <uint64_t>match.end << 32 | match.begin
    cdef Outcome outcome = _probe(opaque, depth, words, match)
    if outcome.is_possible and depth < min(layout.top_depth, <int>match.position):
        prefetch_bucket(&layout.tables[depth + 1], _longer_key(layout, key, words[match.position - depth - 1]))
    return outcome


cdef inline void _move_on(void* layout, int depth, const word_t* words, Match* match, int probes) noexcept nogil:
    """Never needed. A search often outruns any window, but seldom the lines prefetched, so `_probe` finishes it."""


cdef inline void _describe(void* opaque, int depth, node_t node, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const uint8_t* weights
    if depth == 0:
        weights = layout.unigrams + _stored_word(layout, node) * layout.unigram_width
    else:
        weights = layout.tables[depth].start + node * layout.tables[depth].width + 8
    match.node = node
    cdef float logprob
    cdef uint32_t backoff = 0
    memcpy(&logprob, weights, 4)
    if depth < layout.top_depth:
        memcpy(&backoff, weights + 4, 4)
    match.logprob = -fabsf(logprob)  # KenLM uses the sign bit as a flag
    memcpy(&match.backoff, &backoff, 4)
    # A backoff of -0.0 marks an n-gram that is no other's context.
    match.begin, match.end = 0, backoff != 0x80000000U


@cython.final
cdef class Probing(Store):
    """Takes byte arrays: `unigrams` has a row for each word, and each table a row for each bucket."""

    cdef Layout layout
    cdef object arrays

    def __init__(self, unigrams, tables):
        self.arrays = unigrams, tuple(tables)
        self.layout.stored, self.layout.unigram_width = unigrams.shape
        if not 0 < len(tables) < MAX_ORDER or not self.layout.stored or self.layout.unigram_width < 8:
            raise ValueError("the tables have the wrong shape")
        self.layout.unigrams = <const uint8_t*>address(unigrams, self.layout.stored * self.layout.unigram_width)
        self.layout.top_depth = len(tables)
        for depth, entries in enumerate(tables, 1):
            open_table(&self.layout.tables[<int>depth], entries, 12 if depth == len(tables) else 16)
        self.order = len(tables) + 1

    def check(self):
        raise ValueError(
            "a KenLM probing file holds only hashes of its n-grams, so it can score but cannot list, predict or "
            "be saved; load the ARPA file that it was built from, or a file from build_binary trie"
        )

    def as_trie(self):
        self.check()

    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        _prefetch(&self.layout, depth, words, match)

    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        return find_one(&self.layout, _probe, _move_on, _describe, depth, words, match)

    cdef Py_ssize_t find_many(self, int depth, const word_t* words, Match* matches, Py_ssize_t count) noexcept nogil:
        return find_level(&self.layout, _prefetch, _probe, _move_on, _describe, depth, words, matches, count)

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        cdef Layout* layout = &self.layout
        cdef Match early
        cdef int position, depth
        if count >= SHORT_SPAN:
            walk_levels(layout, _prefetch_from_suffix, _probe, _move_on, _describe, self.order, stream, count, scores)
            return
        if count <= FEW_WORDS:
            for depth in range(1, min(self.order, 3)):
                for position in range(depth, count):
                    early.position = position
                    _prefetch(layout, depth, stream, &early)
        walk_levels(layout, _prefetch_from_suffix, _probe_ahead, _move_on, _describe, self.order, stream, count, scores)

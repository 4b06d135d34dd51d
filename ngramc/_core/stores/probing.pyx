"""KenLM's probing layout: a hash table for each order, keyed by a hash of the whole n-gram."""

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..base cimport MAX_ORDER, address, prefetch, word_t
from .hash_tables cimport Table, aim_at, entry_of, open_table
from .store cimport Match, Scores, Store, walk_levels


cdef struct Layout:
    const uint8_t* unigrams
    size_t unigram_width
    word_t stored  # words past these are markers that the file lacks, which act as <unk>
    int top_depth
    Table tables[MAX_ORDER]  # by depth, from 1


cdef inline uint64_t _stored_word(const Layout* layout, word_t word) noexcept nogil:
    return word if word < layout.stored else 0


cdef inline void _aim(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const word_t* last = words + match.position
    cdef uint64_t key = _stored_word(layout, last[0])
    cdef int back
    if depth == 0:
        prefetch(layout.unigrams + key * layout.unigram_width)
        return
    if <uint32_t>depth > match.position:  # a guess at the next word's place, which a hash does not allow
        return
    for back in range(1, depth + 1):
        key = key * 8978948897894561157ULL ^ (_stored_word(layout, last[-back]) + 1) * 17894857484156487943ULL
    match.node = aim_at(&layout.tables[depth], key)
    match.begin, match.end = <uint32_t>key, key >> 32


cdef inline bint _resolve(void* opaque, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Layout* layout = <const Layout*>opaque
    cdef const uint8_t* weights
    cdef float logprob
    cdef uint32_t backoff = 0
    if depth == 0:
        weights = layout.unigrams + _stored_word(layout, words[match.position]) * layout.unigram_width
    else:
        weights = entry_of(&layout.tables[depth], <uint64_t>match.end << 32 | match.begin, match.node)
        if weights == NULL:
            return False
        weights += 8
    memcpy(&logprob, weights, 4)
    if depth < layout.top_depth:
        memcpy(&backoff, weights + 4, 4)
    match.logprob = -fabsf(logprob)  # the sign is a flag
    memcpy(&match.backoff, &backoff, 4)
    # A backoff of -0.0 marks an n-gram that is no other's context.
    match.begin, match.end = 0, backoff != 0x80000000U
    return True


@cython.final
cdef class Probing(Store):
    """`unigrams` has a row of bytes for each word, and each table one for each bucket."""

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

    cdef void aim(self, int depth, const word_t* words, Match* match) noexcept nogil:
        _aim(&self.layout, depth, words, match)

    cdef bint resolve(self, int depth, const word_t* words, Match* match) noexcept nogil:
        return _resolve(&self.layout, depth, words, match)

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        walk_levels(&self.layout, _aim, NULL, _resolve, self.order, stream, count, scores)

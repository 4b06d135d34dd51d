cimport cython
from libc.math cimport INFINITY, fabs

from .._runtime.base cimport MAX_ORDER, node_t, word_t
from .._scoring.kernel cimport Context
from .._stores.store cimport Match, Store
from .._text.vocabulary cimport Vocabulary

# The distribution after a context is a list of backoff levels: one run (see store.pxd) for each suffix of the
# context, longest first. A word's logprob is that in the first level that holds it, plus that level's offset.
# Its entries in later levels are "shadowed", and do not count. Each level holds all the words of the one before,
# so one look-up there tells whether an entry is shadowed. After "a b", with shadowed entries in brackets:
#     level 0, after "a b":   c            offset 0
#     level 1, after "b":    (c)  d        offset backoff(a b)
#     level 2, unigrams:     (c) (d) a b   offset backoff(a b) + backoff(b)

cdef enum:
    # A run with at least this many slots is "long": tables made from it are cached. Shorter ones are read each time.
    LONG_RUN = 8


cdef struct Entry:
    word_t word
    float logprob


cdef struct BackoffLevel:
    Match context  # its `begin` and `end` are the run
    int depth
    bint is_flat   # unigrams, all taken as logprob 0: where additive smoothing falls back to
    size_t key     # of a long run, in any TableCache
    double offset  # the sum of the longer contexts' log backoff weights


cdef struct BackoffLevels:
    int count
    BackoffLevel level[MAX_ORDER]


@cython.final
cdef class Successors:
    cdef Store store
    cdef Vocabulary vocabulary
    cdef word_t size, unk, bos, eos
    cdef node_t slots[MAX_ORDER]       # by depth, as the next
    cdef size_t first_keys[MAX_ORDER]
    cdef size_t key_count

    # The levels after the last `length` words of a context; with `seen_only`, just that suffix's own run.
    cdef void find_levels(
        self, const Context* context, int length, bint seen_only, BackoffLevels* levels
    ) noexcept nogil
    # A level's words that can be generated, </s> among them, in the store's order. Returns how many.
    cdef node_t read(self, const BackoffLevel* level, Entry* entries) noexcept nogil
    # The same for only the level's shadowed entries, without </s>. `level` must not be the first.
    cdef node_t read_shadowed(self, const BackoffLevel* level, Entry* entries) noexcept nogil
    cdef double logprob_of(self, const BackoffLevels* levels, word_t word) noexcept nogil


# Most probable first; ties go by word index.
cdef int sort_entries(Entry* entries, size_t count) except -1 nogil


cdef inline node_t slots_in(const BackoffLevel* level) noexcept nogil:
    return level.context.end - level.context.begin


cdef inline size_t key_of_run(Successors successors, int depth, node_t begin) noexcept nogil:
    # Long runs start at least LONG_RUN slots apart, so no two share a key.
    return successors.first_keys[depth] + begin // LONG_RUN


cdef inline bint is_possible(double logprob) noexcept nogil:
    # NaN and +inf, which only a broken file has, count as -inf.
    return fabs(logprob) < INFINITY


cdef inline float flattened(const BackoffLevel* level, float logprob) noexcept nogil:
    return 0 if level.is_flat and is_possible(logprob) else logprob


cdef inline bint precedes(double logprob, word_t word, double other_logprob, word_t other_word) noexcept nogil:
    return (logprob > other_logprob) | ((logprob == other_logprob) & (word < other_word))


cdef inline void prefetch_word(Store store, const BackoffLevel* level, const word_t* word, Match* match) noexcept nogil:
    match[0] = level.context
    store.prefetch_ngram(level.depth, word, match)


cdef inline bint holds(Store store, const BackoffLevel* level, word_t word, Match* match) noexcept nogil:
    prefetch_word(store, level, &word, match)
    return store.find_ngram(level.depth, &word, match)

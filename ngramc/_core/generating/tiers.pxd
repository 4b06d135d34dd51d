cimport cython
from libc.math cimport INFINITY, fabs

from ..base cimport MAX_ORDER, node_t, word_t
from ..scoring.kernel cimport Context
from ..text.lexicon cimport Lexicon
from ..stores.store cimport Match, Store

# The distribution after a context is a stack of tiers: the run of its longest suffix first, the unigrams last.
# A word's logprob is what the first tier that holds it stores, plus that tier's offset. Each tier holds all
# the words of the tier before, which are there "shadowed".

cdef enum:
    # A run of fewer slots is read each time. A longer one gets tables, and its first slot over this names them.
    LONG_RUN = 8


cdef struct Entry:
    word_t word
    float logprob


cdef struct Tier:
    Match context  # its `begin` and `end` are the run
    int depth
    bint is_flat   # unigrams, all taken as logprob 0: where additive smoothing falls back to
    size_t key     # of a long run's tables on a shelf
    double offset


cdef struct Tiers:
    int count
    Tier tier[MAX_ORDER]


@cython.final
cdef class Runs:
    cdef Store store
    cdef Lexicon lexicon
    cdef word_t size, unk, bos, eos
    cdef size_t first_keys[MAX_ORDER]
    cdef size_t key_count

    # The tiers after the last `length` words of a context; with `seen_only`, just that suffix's own run.
    cdef void lay_out(self, const Context* context, int length, bint seen_only, Tiers* tiers) noexcept nogil
    # A tier's words that can be generated, </s> among them, in the store's order. Returns how many.
    cdef node_t read(self, const Tier* tier, Entry* entries) noexcept nogil
    # The same for the words of `tier[-1]`, less </s>, with the logprobs that they have in `tier`.
    cdef node_t read_shadowed(self, const Tier* tier, Entry* entries) noexcept nogil
    cdef double logprob_of(self, const Tiers* tiers, word_t word) noexcept nogil


# Best first, and equals by word.
cdef int sort_entries(Entry* entries, size_t count) except -1 nogil


cdef inline node_t slots_in(const Tier* tier) noexcept nogil:
    return tier.context.end - tier.context.begin


cdef inline size_t key_of_run(Runs runs, int depth, node_t begin) noexcept nogil:
    return runs.first_keys[depth] + begin // LONG_RUN


cdef inline bint is_possible(double logprob) noexcept nogil:
    # NaN and +inf, which only a broken file has, count as -inf.
    return fabs(logprob) < INFINITY


cdef inline float flattened(const Tier* tier, float logprob) noexcept nogil:
    return 0 if tier.is_flat and is_possible(logprob) else logprob


cdef inline bint precedes(double logprob, word_t word, double other_logprob, word_t other_word) noexcept nogil:
    return (logprob > other_logprob) | ((logprob == other_logprob) & (word < other_word))


cdef inline void aim_at(Store store, const Tier* tier, const word_t* word, Match* match) noexcept nogil:
    match[0] = tier.context
    store.aim(tier.depth, word, match)


cdef inline bint holds(Store store, const Tier* tier, word_t word, Match* match) noexcept nogil:
    aim_at(store, tier, &word, match)
    return store.resolve(tier.depth, &word, match)

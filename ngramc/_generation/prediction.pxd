cimport cython

from .._runtime.base cimport MAX_ORDER, node_t, word_t
from .successors cimport LONG_RUN, BackoffLevels, Entry, Successors
from .table_cache cimport TableCache

cdef enum:
    # So few wanted words are sorted afresh, since finding them among the sorted unigrams takes longer.
    FEW_WORDS = 1024


cdef struct Wanted:
    word_t first  # the words wanted, </s> apart
    word_t count
    bint eos


cdef struct Candidate:
    double logprob
    word_t word
    float stored  # the logprob, less the level's offset
    int level


cdef struct Cursor:
    const Entry* entry
    const Entry* end
    double logprob  # of `entry`, and -inf at the end
    word_t word


cdef struct Ranking:
    # A merge of the levels' sorted runs.
    const BackoffLevels* levels
    Wanted wanted
    Cursor cursors[MAX_ORDER]
    Entry short_runs[MAX_ORDER][LONG_RUN]
    Entry few_words[FEW_WORDS]


@cython.final
cdef class Ranker:
    cdef Successors successors
    cdef TableCache cache

    cdef int start(self, Ranking* ranking, const BackoffLevels* levels, Wanted wanted) except -1 nogil
    # The next best word that has any probability, if there is one. Never <s> or <unk>.
    cdef bint take(self, Ranking* ranking, Candidate* candidate) noexcept nogil


cdef struct SortedRun:
    node_t count
    Entry entries[1]


@cython.final
cdef class Masses:
    cdef Successors successors
    cdef double power
    cdef TableCache whole_runs, shadowed_parts

    # The weight of the words that rank before a given one, markers apart; with a logprob of -inf, of them all.
    # A word weighs 10 ** ((its logprob - unit) * power).
    cdef double before(self, const BackoffLevels* levels, double unit, double logprob, word_t word) except? -1 nogil


@cython.final
cdef class Predictor:
    cdef Successors successors
    cdef Ranker ranker
    cdef Masses masses     # only for stupid backoff
    cdef dict unigram_rows  # every word's probability in the last level, by whether it is flat

    # What to divide scores by to make them probabilities: 1, except under stupid backoff.
    cdef double total(self, const BackoffLevels* levels) except? -1 nogil

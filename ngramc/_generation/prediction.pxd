cimport cython

from .._runtime.base cimport MAX_ORDER, node_t, word_t
from .single_calls cimport BasePredictor
from .successors cimport LONG_RUN, BackoffLevels, Entry, Successors
from .table_cache cimport TableCache

cdef enum:
    # If a filter allows fewer words than this, sorting them is quicker than finding them among the sorted unigrams.
    FEW_WORDS = 1024


cdef struct WordFilter:
    word_t first  # allows `count` word indices from this one
    word_t count
    bint eos      # whether </s> is allowed, whatever the range


cdef struct Candidate:
    double logprob
    word_t word
    float stored  # the logprob, less the level's offset
    int level


cdef struct Cursor:
    # How far the merge has read one level's sorted run.
    const Entry* entry
    const Entry* end
    double logprob  # of `entry`, and -inf at the end
    word_t word


cdef struct Ranking:
    # The state of a merge of the levels' sorted runs, which gives words best first.
    const BackoffLevels* levels
    WordFilter allowed
    Cursor cursors[MAX_ORDER]
    Entry short_runs[MAX_ORDER][LONG_RUN]
    Entry few_words[FEW_WORDS]


@cython.final
cdef class Ranker:
    cdef Successors successors
    cdef TableCache cache

    cdef int start(self, Ranking* ranking, const BackoffLevels* levels, WordFilter allowed) except -1 nogil
    # The next best word that has any probability, if there is one. Never <s> or <unk>.
    cdef bint take(self, Ranking* ranking, Candidate* candidate) noexcept nogil


cdef struct SortedRun:
    node_t count
    Entry entries[1]


@cython.final
cdef class CumulativeWeights:
    cdef Successors successors
    cdef double power
    cdef TableCache whole_runs, shadowed_parts  # of Sums

    # The total weight of the words, other than markers, that rank before this one; of all, if `logprob` is -inf.
    # A word's weight is 10 ** ((its logprob - shift) * power). `shift` keeps weights from underflowing.
    cdef double before(self, const BackoffLevels* levels, double shift, double logprob, word_t word) except? -1 nogil


@cython.final
cdef class Predictor(BasePredictor):
    cdef Successors successors
    cdef Ranker ranker
    cdef CumulativeWeights cumulative  # only for stupid backoff
    cdef dict unigram_rows  # arrays of unigram probabilities, keyed by `BackoffLevel.is_flat`

    # What to divide scores by to make them probabilities: 1, except under stupid backoff.
    cdef double total(self, const BackoffLevels* levels) except? -1 nogil

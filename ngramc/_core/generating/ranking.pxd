cimport cython

from ..base cimport MAX_ORDER, node_t, word_t
from .shelf cimport Shelf
from .tiers cimport LONG_RUN, Entry, Runs, Tiers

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
    float stored  # the logprob, less the tier's offset
    int tier


cdef struct Cursor:
    const Entry* entry
    const Entry* end
    double logprob  # of `entry`, and -inf at the end
    word_t word


cdef struct Ranking:
    # A merge of the tiers' sorted runs.
    const Tiers* tiers
    Wanted wanted
    Cursor cursors[MAX_ORDER]
    Entry short_runs[MAX_ORDER][LONG_RUN]
    Entry few_words[FEW_WORDS]


@cython.final
cdef class Ranker:
    cdef Runs runs
    cdef Shelf shelf

    cdef int start(self, Ranking* ranking, const Tiers* tiers, Wanted wanted) except -1 nogil
    # The next best word that has any probability, if there is one. Never <s> or <unk>.
    cdef bint take(self, Ranking* ranking, Candidate* candidate) noexcept nogil


cdef struct SortedRun:
    node_t count
    Entry entries[1]

cimport cython

from .masses cimport Masses
from .ranking cimport Ranker
from .tiers cimport Runs, Tiers


@cython.final
cdef class Predictor:
    cdef Runs runs
    cdef Ranker ranker
    cdef Masses masses     # only for stupid backoff
    cdef dict unigram_rows  # every word's probability in the last tier, by whether it is flat

    # What to divide scores by to make them probabilities: 1, except under stupid backoff.
    cdef double total(self, const Tiers* tiers) except? -1 nogil

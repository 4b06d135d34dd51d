cimport cython

from ..base cimport word_t
from .shelf cimport Shelf
from .tiers cimport Runs, Tiers


@cython.final
cdef class Masses:
    cdef Runs runs
    cdef double power
    cdef Shelf whole_runs, shadowed_parts

    # The weight of the words that rank before a given one, markers apart; with a logprob of -inf, of them all.
    # A word weighs 10 ** ((its logprob - unit) * power).
    cdef double before(self, const Tiers* tiers, double unit, double logprob, word_t word) except? -1 nogil

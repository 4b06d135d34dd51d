cimport cython
from libc.stdint cimport uint32_t

from ..base cimport word_t
from .shelf cimport Shelf
from .tiers cimport Runs, Tier


cdef struct Ticket:
    uint32_t threshold  # 32 random bits give words[1] if they are at least this
    word_t words[2]


cdef struct Urn:
    # A long run's words, markers apart, to be drawn by picking any ticket.
    double logprob     # of one word that would weigh as much as them all
    float eos_logprob  # -inf if the run lacks it
    bint is_empty
    Ticket tickets[1]  # one for each slot of the run, so that a ticket is found without reading the above


@cython.final
cdef class Urns:
    cdef Runs runs
    cdef double power  # a word weighs its probability to this power
    cdef Shelf shelf

    cdef const Urn* build(self, const Tier* tier) except NULL nogil

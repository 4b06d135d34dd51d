"""Draw a word from a long run with one read of memory: Walker's alias method, built as Vose does."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free

from ..base cimport from_log, node_t, to_log
from .shelf cimport resized
from .tiers cimport Entry, slots_in


cdef void _deal(Ticket* tickets, double* shares, node_t* waiting, node_t count) noexcept nogil:
    """Top up each ticket whose share is under 1 from one whose share is over."""
    cdef node_t i, light, heavy, lights = 0, first_heavy = count
    for i in range(count):
        if shares[i] < 1:
            waiting[lights] = i
            lights += 1
        else:
            first_heavy -= 1
            waiting[first_heavy] = i
    while lights and first_heavy < count:
        lights -= 1
        light, heavy = waiting[lights], waiting[first_heavy]
        tickets[light].threshold = <uint32_t>(shares[light] * 4294967296.0)
        tickets[light].words[1] = tickets[heavy].words[0]
        shares[heavy] -= 1 - shares[light]
        if shares[heavy] < 1:
            first_heavy += 1
            waiting[lights] = heavy
            lights += 1


@cython.final
cdef class Urns:
    def __cinit__(self, Runs runs not None, double power):
        self.runs, self.power, self.shelf = runs, power, Shelf(runs.key_count)

    cdef const Urn* build(self, const Tier* tier) except NULL nogil:
        cdef size_t slots = slots_in(tier)
        cdef Urn* urn = <Urn*>self.shelf.allocate(sizeof(Urn) + slots * sizeof(Ticket))
        cdef double* shares = <double*>resized(NULL, slots * (sizeof(double) + sizeof(Entry) + sizeof(node_t)))
        cdef Entry* entries = <Entry*>(shares + slots)
        cdef Ticket* tickets = urn.tickets
        cdef node_t i, count = 0, read = self.runs.read(tier, entries)
        cdef double peak = -INFINITY, total = 0
        urn.eos_logprob = -INFINITY
        for i in range(read):
            if entries[i].word == self.runs.eos:
                urn.eos_logprob = entries[i].logprob
            else:
                peak = max(peak, <double>entries[i].logprob)
                entries[count] = entries[i]
                count += 1
        for i in range(count):
            shares[i] = from_log((entries[i].logprob - peak) * self.power)
            total += shares[i]
        urn.is_empty, urn.logprob = count == 0, peak + to_log(total) / self.power
        for i in range(slots if count else 0):
            shares[i] = shares[i] * (slots / total) if i < count else 0
            tickets[i].threshold = 0
            tickets[i].words[0] = tickets[i].words[1] = entries[i if i < count else 0].word
        _deal(tickets, shares, <node_t*>(entries + slots), slots if count else 0)
        free(shares)
        return <const Urn*>self.shelf.put(tier.key, urn)

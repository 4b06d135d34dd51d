"""How much probability the best words after a context have together, from running sums over sorted runs."""

cimport cython

from ..base cimport from_log, node_t
from .shelf cimport shelved
from .tiers cimport LONG_RUN, Entry, Tier, precedes, slots_in, sort_entries


cdef struct Sums:
    node_t count
    Entry* entries    # sorted
    double totals[1]  # the weight of the first i entries, where the first weighs 1


cdef node_t _read(Runs runs, const Tier* tier, bint shadowed, Entry* entries) noexcept nogil:
    if shadowed:
        return runs.read_shadowed(tier, entries)
    cdef node_t i, count = runs.read(tier, entries)
    for i in range(count):
        if entries[i].word == runs.eos:
            entries[i] = entries[count - 1]
            return count - 1
    return count


cdef const Sums* _sums(Masses self, Shelf shelf, const Tier* tier, bint shadowed) except NULL nogil:
    cdef const Tier* source = tier - shadowed
    cdef Sums* sums = <Sums*>shelved(shelf, source.key)
    if sums:
        return sums
    cdef size_t i, slots = slots_in(source)
    sums = <Sums*>shelf.allocate(sizeof(Sums) + slots * (sizeof(double) + sizeof(Entry)))
    cdef double* totals = sums.totals
    cdef Entry* entries = <Entry*>(totals + slots + 1)
    sums.entries, sums.count = entries, _read(self.runs, tier, shadowed, entries)
    sort_entries(entries, sums.count)
    totals[0] = 0
    for i in range(sums.count):
        totals[i + 1] = totals[i] + from_log((<double>entries[i].logprob - entries[0].logprob) * self.power)
    return <const Sums*>shelf.put(source.key, sums)


cdef double _part_before(
    Masses self, Shelf shelf, const Tier* tier, bint shadowed, double unit, double logprob, word_t word
) except? -1 nogil:
    """`before`, for all of one tier's words or for those that are shadowed."""
    cdef Entry entries[LONG_RUN]
    cdef double mass = 0
    cdef node_t i, low = 0, high
    if slots_in(tier - shadowed) < LONG_RUN:
        high = _read(self.runs, tier, shadowed, entries)
        for i in range(high):
            if precedes(tier.offset + entries[i].logprob, entries[i].word, logprob, word):
                mass += from_log((tier.offset + entries[i].logprob - unit) * self.power)
        return mass
    cdef const Sums* sums = _sums(self, shelf, tier, shadowed)
    high = sums.count
    if high and precedes(tier.offset + sums.entries[high - 1].logprob, sums.entries[high - 1].word, logprob, word):
        low = high
    while low < high:
        i = low + (high - low) // 2
        if precedes(tier.offset + sums.entries[i].logprob, sums.entries[i].word, logprob, word):
            low = i + 1
        else:
            high = i
    if not low:
        return 0
    return (<const double*>sums.totals)[low] * from_log((tier.offset + sums.entries[0].logprob - unit) * self.power)


@cython.final
cdef class Masses:
    def __cinit__(self, Runs runs not None, double power):
        self.runs, self.power = runs, power
        self.whole_runs, self.shadowed_parts = Shelf(runs.key_count), Shelf(runs.key_count)

    cdef double before(self, const Tiers* tiers, double unit, double logprob, word_t word) except? -1 nogil:
        cdef double part, mass = 0
        cdef int i
        for i in range(tiers.count):
            part = _part_before(self, self.whole_runs, tiers.tier + i, False, unit, logprob, word)
            if i and part:
                part -= _part_before(self, self.shadowed_parts, tiers.tier + i, True, unit, logprob, word)
            mass += max(part, 0.0)
        return mass

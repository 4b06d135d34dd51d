"""Draw a word from a long run with one read of memory: Walker's alias method, built as Vose does."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free

from .._runtime.base cimport from_log, to_log
from .successors cimport Entry, slots_in
from .table_cache cimport resized


cdef void _pair_aliases(AliasEntry* aliases, double* shares, node_t* waiting, node_t count) noexcept nogil:
    """Vose's pairing: an entry whose share is under 1 takes its second word from one whose share is over."""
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
        aliases[light].threshold = <uint32_t>(shares[light] * 4294967296.0)
        aliases[light].words[1] = aliases[heavy].words[0]
        shares[heavy] -= 1 - shares[light]
        if shares[heavy] < 1:
            first_heavy += 1
            waiting[lights] = heavy
            lights += 1


@cython.final
cdef class AliasTables:
    def __cinit__(self, Successors successors not None, double power):
        self.successors, self.power, self.cache = successors, power, TableCache(successors.key_count)

    cdef const AliasTable* build(self, const BackoffLevel* level) except NULL nogil:
        cdef size_t slots = slots_in(level)
        cdef AliasTable* table = <AliasTable*>self.cache.allocate(sizeof(AliasTable) + slots * sizeof(AliasEntry))
        cdef double* shares = <double*>resized(NULL, slots * (sizeof(double) + sizeof(Entry) + sizeof(node_t)))
        cdef Entry* entries = <Entry*>(shares + slots)
        cdef AliasEntry* aliases = table.aliases
        cdef node_t i, count = 0, read = self.successors.read(level, entries)
        cdef double peak = -INFINITY, total = 0
        table.eos_logprob = -INFINITY
        for i in range(read):
            if entries[i].word == self.successors.eos:
                table.eos_logprob = entries[i].logprob
            else:
                peak = max(peak, <double>entries[i].logprob)
                entries[count] = entries[i]
                count += 1
        for i in range(count):
            shares[i] = from_log((entries[i].logprob - peak) * self.power)
            total += shares[i]
        table.count, table.logprob = slots if count else 0, peak + to_log(total) / self.power
        for i in range(table.count):
            shares[i] = shares[i] * (slots / total) if i < count else 0
            aliases[i].threshold = 0
            aliases[i].words[0] = aliases[i].words[1] = entries[i if i < count else 0].word
        _pair_aliases(aliases, shares, <node_t*>(entries + slots), table.count)
        free(shares)
        return <const AliasTable*>self.cache.put(level.key, table)

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from .._runtime.base cimport node_t, word_t
from .successors cimport BackoffLevel, Successors
from .table_cache cimport TableCache


cdef struct AliasEntry:
    uint32_t threshold  # a random uint32 below this gives words[0], any other words[1]
    word_t words[2]


cdef struct AliasTable:
    # For drawing from a long run's words, other than markers: pick an entry uniformly, then one of its two words.
    double logprob     # the run's total weight, as a logprob: log10(sum(p ** power)) / power
    float eos_logprob  # -inf if the run lacks it
    node_t count       # of aliases; 0 if there is no word to draw
    AliasEntry aliases[1]  # one for each slot, holes too, so an entry's address needs no read of the table


@cython.final
cdef class AliasTables:
    cdef Successors successors
    cdef double power  # 1 / temperature
    cdef TableCache cache

    cdef const AliasTable* build(self, const BackoffLevel* level) except NULL nogil


cdef inline const AliasEntry* alias_at(const AliasTable* table, node_t slots, uint64_t alias_bits) noexcept nogil:
    return &table.aliases[0] + <size_t>((alias_bits >> 30) * slots >> 34)


cdef inline word_t alias_word(const AliasEntry* alias, uint64_t alias_bits) noexcept nogil:
    return alias.words[<uint32_t>(alias_bits << 2) >= alias.threshold]  # bits that `_alias_at` does not use

"""A trie of spellings, by which the search judges a word that has not ended yet."""

cimport cython
from libc.math cimport INFINITY

from .._runtime.base cimport NO_WORD, writable_address

import numpy as np


@cython.final
cdef class Lexicon:
    """Takes a dict from each spelling to its word index, and each index's value."""

    def __cinit__(self, dict words not None, const float[::1] values not None):
        cdef list spellings = sorted(words)
        cdef size_t most = sum(map(len, spellings)) + 2
        if most >= NO_NODE:
            raise ValueError("the words take more than 4 GB")
        self.arrays = np.empty(most * sizeof(Prefix), np.uint8), np.empty(most, np.uint8)
        self.prefixes = <Prefix*>writable_address(self.arrays[0], 0)
        self.last_bytes = <uint8_t*>writable_address(self.arrays[1], 0)

        cdef uint32_t[:, ::1] ranges = np.empty((most, 2), np.uint32)  # of the spellings that start with each prefix
        cdef node_t node = ROOT, count = 1
        cdef Prefix* prefix
        cdef bytes spelling
        cdef word_t word
        cdef uint32_t i
        ranges[ROOT, 0], ranges[ROOT, 1], self.prefixes[ROOT].length = 0, len(spellings), 0
        while node < count:
            prefix = self.prefixes + node
            prefix.first_child, prefix.word, prefix.best = count, NO_WORD, -INFINITY
            for i in range(ranges[node, 0], ranges[node, 1]):
                spelling = spellings[i]
                if len(spelling) == prefix.length:
                    word = words[spelling]
                    if word >= values.shape[0]:
                        raise IndexError(word)
                    prefix.word, prefix.best = word, values[word]
                    continue
                if count == prefix.first_child or self.last_bytes[count - 1] != spelling[prefix.length]:
                    self.last_bytes[count], self.prefixes[count].length = spelling[prefix.length], prefix.length + 1
                    ranges[count, 0] = i
                    count += 1
                ranges[count - 1, 1] = i + 1
            node += 1
        self.prefixes[count].first_child = count
        for node in range(count, 0, -1):
            prefix = self.prefixes + node - 1
            for i in range(prefix.first_child, prefix[1].first_child):
                prefix.best = max(prefix.best, self.prefixes[i].best)

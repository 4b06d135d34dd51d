"""What is particular to each estimator. Notation: c is a count, C their total, T how many are not 0.

Formulas are those of Chen and Goodman, "An Empirical Study of Smoothing Techniques for Language Modeling".
"""

cimport cython

from .base cimport writable_address

import numpy as np


cdef inline double _total(const double* counts, size_t size, double* types) noexcept nogil:
    cdef double total = 0
    cdef size_t i, seen = 0
    for i in range(size):
        total += counts[i]
        seen += counts[i] > 0
    types[0] = seen
    return total


cdef inline void _scale(double* counts, size_t size, double factor) noexcept nogil:
    cdef size_t i
    for i in range(size):
        counts[i] *= factor


cdef class Discounter:
    cdef double share(self, double* counts, size_t size) noexcept nogil:
        return 1

    def shares(self, counts):
        """Each count's share, and what is left over."""
        shares = np.array(counts, np.float64)
        return shares, self.share(<double*>writable_address(shares, 0), len(shares))


@cython.final
cdef class Subtract(Discounter):
    """(c - D) / C, with one D each for counts of 1, 2, and more."""

    cdef double discounts[4]

    def __cinit__(self, double one, double two, double more):
        self.discounts[:] = [0, one, two, more]

    cdef double share(self, double* counts, size_t size) noexcept nogil:
        cdef double total = 0, taken = 0, discount
        cdef size_t i
        for i in range(size):
            discount = self.discounts[min(<long long>counts[i], 3LL)]
            total += counts[i]
            taken += discount
            counts[i] -= discount
        total = 1 / total
        _scale(counts, size, total)
        return taken * total


@cython.final
cdef class WittenBell(Discounter):
    """c / (C + T)"""

    cdef double share(self, double* counts, size_t size) noexcept nogil:
        cdef double types
        cdef double total = _total(counts, size, &types)
        _scale(counts, size, 1 / (total + types))
        return types / (total + types)


@cython.final
cdef class Weighted(Discounter):
    """weight * c / C"""

    cdef double weight

    def __cinit__(self, double weight):
        self.weight = weight

    cdef double share(self, double* counts, size_t size) noexcept nogil:
        cdef double types
        _scale(counts, size, self.weight / _total(counts, size, &types))
        return 1 - self.weight


@cython.final
cdef class Add(Discounter):
    """(c + k) / (C + k V) for the words that were seen; the rest have k / (C + k V) each."""

    cdef double k, vocabulary_size

    def __cinit__(self, double k, double vocabulary_size):
        self.k, self.vocabulary_size = k, vocabulary_size

    cdef double share(self, double* counts, size_t size) noexcept nogil:
        cdef double types
        cdef double unit = 1 / (_total(counts, size, &types) + self.k * self.vocabulary_size)
        cdef size_t i
        for i in range(size):
            counts[i] = (counts[i] + self.k * (counts[i] > 0)) * unit
        return self.k * (self.vocabulary_size - types) * unit


cdef enum:
    RATIO_LIMIT = 256
cdef double LEAST_LEFTOVER = 3e-6  # SRILM's


@cython.final
cdef class Katz(Discounter):
    """ratio(c) * c / C. Where that leaves nothing over, it divides by C + 1, as SRILM does."""

    cdef double ratios[RATIO_LIMIT + 1]

    def __cinit__(self, ratios):
        self.ratios[:] = [1, *ratios] + [1] * (RATIO_LIMIT - len(ratios))

    cdef double share(self, double* counts, size_t size) noexcept nogil:
        cdef double total = 0, taken = 0, ratio
        cdef size_t i
        for i in range(size):
            ratio = self.ratios[min(<long long>counts[i], <long long>RATIO_LIMIT)]
            total += counts[i]
            taken += (1 - ratio) * counts[i]
            counts[i] *= ratio
        cdef double extra = taken < LEAST_LEFTOVER * total
        _scale(counts, size, 1 / (total + extra))
        return (taken + extra) / (total + extra)

cdef class Discounter:
    # Turn one context's counts, in place, into each word's own share of the probability, and return the
    # share that is left over. Some counts may be 0, but not all.
    cdef double share(self, double* counts, size_t size) noexcept nogil

cimport cython
from libc.stdint cimport int64_t, uint64_t, uint8_t

from .._runtime.base cimport word_t
from .._stores.store cimport Store


cdef struct Entry:
    uint64_t key  # the n-gram's word indices, each plus 1, with the last in the lowest bits; 0 if empty
    float logprob
    float backoff


cdef struct Table:
    Entry* entries  # probed linearly, from the start of a bucket: a cache line of four
    size_t buckets
    int order
    int bits  # of a word in a key


@cython.final
cdef class TopDownIndex:
    cdef Store store
    cdef Table table
    cdef object memory  # of the table; None until it is built
    cdef object lock
    cdef readonly int64_t cost  # of building it, in the units of a Chooser's savings

    cdef bint is_ready(self, int64_t savings) except -1 with gil
    cdef int build(self) except -1


@cython.final
cdef class Chooser:
    cdef TopDownIndex index
    cdef int64_t savings       # what the index would have saved, or did, on the latest text; in half look-ups
    cdef int64_t next_request  # the savings at which to ask for the index again
    cdef bint has_index

    # As `kernel.score_stream`.
    cdef int score(self, const word_t* words, Py_ssize_t count, float* logprobs, uint8_t* lengths) except -1 nogil


cdef TopDownIndex index_for(Store store)

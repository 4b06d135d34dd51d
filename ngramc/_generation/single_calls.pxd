from libc.stdint cimport uint64_t

from .._runtime.base cimport word_t
from .._scoring.scorer cimport Scorer


cdef class BasePredictor:
    cdef list predict(self, Scorer scorer, object prompt, bint bos, size_t k, word_t first, word_t count, bint eos)


cdef class BaseSampler:
    cdef object sample_one(self, Scorer scorer, object prompt, bint bos, uint64_t seed)

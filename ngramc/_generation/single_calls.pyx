"""The way from a model to its predictor and samplers that writes to nothing that threads share.

Python code would count a reference to the model and to each object on the way, and threads without a GIL contend for
those counts. The base classes here let the modules that do the work be imported only when they are used.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM

from .._runtime.base cimport NO_WORD
from .._runtime.pool cimport Pool, put_into, take_from
from .._scoring.scorer cimport ScratchBuffers
from .._text.block cimport TextRules
from .._text.vocabulary cimport Vocabulary
from .prefixes cimport Allowed, allowed_by

from .joining import trimmed


cdef class BasePredictor:
    cdef list predict(self, Scorer scorer, object prompt, bint bos, size_t k, word_t first, word_t count, bint eos):
        """The best k (token, probability) pairs among up to `count` word indices from `first`, and </s> if `eos`."""
        raise NotImplementedError


cdef class BaseSampler:
    cdef object sample_one(self, Scorer scorer, object prompt, bint bos, uint64_t seed):
        raise NotImplementedError


cdef class BaseIndexes:
    cdef readonly BasePredictor predictor

    def __init__(self, BasePredictor predictor not None):
        self.predictor = predictor


@cython.final
cdef class _LastSampler:
    """The sampler that a thread used last, and the options that gave it."""

    cdef BaseSampler sampler
    cdef tuple options

    cdef bint suits(self, tuple options) except -1:
        cdef PyObject* old
        cdef PyObject* new
        cdef Py_ssize_t i
        for i in range(len(options)):
            old, new = PyTuple_GET_ITEM(self.options, i), PyTuple_GET_ITEM(options, i)
            if old != new and (type(<object>old) is not type(<object>new) or <object>old != <object>new):
                return False
        return True


cdef class SingleCalls(Scorer):
    """A subclass supplies `_indexes()`, which calls `_keep_indexes`, and `_sampler(*options)`."""

    cdef readonly BaseIndexes _built_indexes
    cdef Pool last_samplers

    def __dealloc__(self):
        while take_from(&self.last_samplers) is not None:
            pass

    def _keep_indexes(self, BaseIndexes indexes not None):
        with cython.critical_section(self):
            if self._built_indexes is None:
                self._built_indexes = indexes
        return self._built_indexes

    def _predict(self, prompt, bint bos, k, prefix):
        cdef Allowed allowed = Allowed(0, NO_WORD, True)
        cdef void* rules = <void*>self._rules  # both are passed without counting a reference
        cdef void* vocabulary = <void*>self._vocabulary
        cdef ScratchBuffers buffers
        if self._built_indexes is None:
            self._indexes()
        if type(prefix) is not str or prefix:
            buffers = self.take_buffers()
            allowed = allowed_by(prefix, <TextRules>rules, <Vocabulary>vocabulary, buffers.encoder.text)
            self.return_buffers(buffers)
        cdef size_t most = k if k < self._vocabulary.size else self._vocabulary.size
        return self._built_indexes.predictor.predict(self, prompt, bos, most, allowed.first, allowed.count, allowed.eos)

    def _sample(self, prompt, bint bos, uint64_t seed, tuple options not None):
        cdef _LastSampler last = <_LastSampler>take_from(&self.last_samplers)
        if last is None:
            last = _LastSampler()
        if last.sampler is None or not last.suits(options):
            last.sampler, last.options = <BaseSampler?>self._sampler(*options), options
        sample = last.sampler.sample_one(self, prompt, bos, seed)
        put_into(&self.last_samplers, last)
        return trimmed(sample, prompt, self._rules.tokenizer) if self._rules.has_subwords else sample

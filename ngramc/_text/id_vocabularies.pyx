"""Vocabularies of integer ids."""

cimport cython
from libc.stdint cimport uint8_t

from .._runtime.base cimport address, word_t
from .vocabulary cimport BOS_ID, EOS_ID, ID_LIMIT, ID_PAST_LIMIT, Vocabulary, is_id

from .vocabulary import MARKERS

LARGEST_ID = ID_LIMIT - 1


@cython.final
cdef class IdVocabulary(Vocabulary):
    """Each id is its own word index, and the markers follow. Ids that are not `known` are looked up as <unk>."""

    cdef readonly object known
    cdef const uint8_t* is_known

    def __init__(self, known):
        if len(known) > ID_LIMIT:
            raise ValueError(f"ids go up to {LARGEST_ID}")
        self.holds_ids = True
        self.known = known
        self.is_known = <const uint8_t*>address(known, len(known))
        self.unk = len(known)
        self.bos, self.eos, self.size = self.unk + 1, self.unk + 2, self.unk + 3

    cdef int look_up_ids(self, const word_t* ids, Py_ssize_t count, word_t* words) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(count):
            if ids[i] < self.unk and self.is_known[ids[i]]:
                words[i] = ids[i]
            else:
                words[i] = self.bos if ids[i] == BOS_ID else self.eos if ids[i] == EOS_ID else self.unk
        return 0

    cpdef object token(self, word_t word):
        return word if word < self.unk else MARKERS[word - self.unk]

    def find(self, token):
        if isinstance(token, str):
            return self.unk + MARKERS.index(token) if token in MARKERS else None
        return int(token) if is_id(token) and 0 <= token < self.unk else None


@cython.final
cdef class IdCollector(Vocabulary):
    """The ids of a corpus being read. The largest is not known yet, so the markers come first."""

    def __cinit__(self):
        self.holds_ids = True
        self.unk, self.bos, self.eos, self.size = 0, 1, 2, 3

    cdef int look_up_ids(self, const word_t* ids, Py_ssize_t count, word_t* words) except -1 nogil:
        cdef Py_ssize_t i
        cdef word_t size = self.size
        for i in range(count):
            if ids[i] == ID_PAST_LIMIT:
                with gil:
                    raise ValueError(f"ids go up to {LARGEST_ID}; number the tokens from 0, or pass strings")
            words[i] = ids[i] + 3 if ids[i] < ID_LIMIT else ids[i] - ID_LIMIT
            size = max(size, words[i] + 1)
        self.size = size
        return 0

"""What the encoder needs of any vocabulary, and the vocabularies of integer ids."""

cimport cython

from ..base cimport NO_WORD, address

from numbers import Integral

MARKERS = ("<unk>", "<s>", "</s>")
LARGEST_ID = ID_LIMIT - 1


cpdef bint is_id(object token) except -1:
    return isinstance(token, Integral) and not isinstance(token, bool)


cdef class Lexicon:
    """Numbers tokens from 0 to `size - 1`. Those it lacks become `unk`."""

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil:
        raise NotImplementedError

    cdef int look_up_ids(self, const word_t* ids, Py_ssize_t count, word_t* words) except -1 nogil:
        raise NotImplementedError

    cdef word_t find_quickly(self, str token) except? 0:
        return NO_WORD

    cpdef object token(self, word_t word):
        raise NotImplementedError

    def find(self, token):
        """The number of a token spelled exactly so, or None."""
        raise NotImplementedError

    def tokens(self, word_t start, word_t stop):
        return [self.token(word) for word in range(start, min(stop, self.size))]

    def check(self):
        """Raise ValueError unless it is safe to list the tokens. Looking up is safe without this."""

    def has_spaced_tokens(self):
        return False

    def digest(self):
        """64 bits that differ between vocabularies of one size whose numbers mean other tokens."""
        return 0


@cython.final
cdef class IdVocabulary(Lexicon):
    """Each id is its own word, and the markers follow. Ids that are not `known` are looked up as <unk>."""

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
cdef class IdCollector(Lexicon):
    """The ids of a corpus being read. Their number is not known yet, so the markers come first."""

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

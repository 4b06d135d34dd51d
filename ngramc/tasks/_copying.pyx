"""Tell whether a sentence copies a long stretch of a text.

The rule is markovify's: no run of more than 70 % of the sentence's words, or of more than 15, may occur in the text.
Only letters and digits are compared, in lower case, so a change of punctuation does not make a copy new.
"""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISALNUM, Py_UNICODE_TOLOWER
from libc.math cimport rint
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from .._runtime.base cimport Scratch, reserve

cdef enum:
    WINDOW = 6  # letters that are indexed together; a run with fewer is too short to be new
    MOST_WORDS = 15

cdef double MOST_SHARE = 0.7

# The low half of a code point. Rare letters that then look alike only make the test stricter.
ctypedef uint16_t letter_t


cdef size_t _read_letters(str text, letter_t* letters, uint32_t* word_starts) noexcept:
    """Returns how many letters there are. `word_starts`, unless NULL, gets each word's first, and then the end."""
    cdef size_t count = 0, words = 1
    cdef Py_UCS4 character
    for character in text:
        if <uint32_t>((<uint32_t>character | 32) - 97) < 26:
            letters[count] = <uint32_t>character | 32
            count += 1
        elif character == " ":
            if word_starts:
                word_starts[words] = count
                words += 1
        elif Py_UNICODE_ISALNUM(character):
            letters[count] = <uint32_t>Py_UNICODE_TOLOWER(character)
            count += 1
    if word_starts:
        word_starts[0], word_starts[words] = 0, count
    return count


@cython.final
cdef class CopyFinder:
    """An index from the hash of each window of the text's letters to the places where it occurs."""

    cdef Scratch letter_memory, index_memory
    cdef const letter_t* letters
    cdef const uint32_t* starts  # bucket b's places are places[starts[b]:starts[b + 1]]
    cdef const uint32_t* places
    cdef size_t length
    cdef int bits

    def __cinit__(self, str text not None):
        if len(text) >> 32:
            raise ValueError("a writer takes at most 4 billion characters of text; train it on a part")
        self.letter_memory, self.index_memory = Scratch(), Scratch()
        cdef letter_t* letters = <letter_t*>reserve(self.letter_memory, (len(text) + 1) * sizeof(letter_t))
        self.letters, self.length = letters, _read_letters(text, letters, NULL)
        self.bits = max(1, int(self.length // 4).bit_length())
        cdef size_t i, bucket, buckets = <size_t>1 << self.bits
        cdef size_t windows = self.length - WINDOW + 1 if self.length >= WINDOW else 0
        cdef uint32_t* starts = <uint32_t*>reserve(self.index_memory, (buckets + 1 + windows) * sizeof(uint32_t))
        cdef uint32_t* places = starts + buckets + 1
        self.starts, self.places = starts, places
        with nogil:  # a counting sort
            for i in range(buckets + 1):
                starts[i] = 0
            for i in range(windows):
                starts[self._bucket(letters + i)] += 1
            for i in range(buckets):
                starts[i + 1] += starts[i]
            for i in range(windows):
                bucket = self._bucket(letters + i)
                starts[bucket] -= 1
                places[starts[bucket]] = i

    def is_copy(self, str sentence not None, size_t given=0):
        """Whether a sentence of words between single spaces copies. Runs within its first `given` words may."""
        cdef size_t first, words = sentence.count(" ") + 1
        cdef size_t run = min(words, min(<size_t>rint(MOST_SHARE * words), <size_t>MOST_WORDS) + 1)
        cdef Scratch memory = Scratch()
        cdef uint32_t* starts = <uint32_t*>reserve(
            memory, (words + 1) * sizeof(uint32_t) + len(sentence) * sizeof(letter_t)
        )
        cdef letter_t* letters = <letter_t*>(starts + words + 1)
        _read_letters(sentence, letters, starts)
        for first in range(words - run + 1):
            if first + run > given and self._holds(letters + starts[first], starts[first + run] - starts[first]):
                return True
        return False

    cdef inline size_t _bucket(self, const letter_t* window) noexcept nogil:
        cdef uint64_t head
        cdef uint32_t tail
        memcpy(&head, window, 8)
        memcpy(&tail, window + 4, 4)
        return (head + tail * 0xBF58476D1CE4E5B9ULL) * 0x9E3779B97F4A7C15ULL >> (64 - self.bits)

    cdef bint _holds(self, const letter_t* run, size_t length) noexcept:
        """Compare the run with the text wherever its rarest window occurs."""
        cdef size_t i, bucket, place, offset = 0, begin = 0, fewest = self.length + 1
        if length < WINDOW:
            return True
        for i in range(length - WINDOW + 1):
            bucket = self._bucket(run + i)
            if self.starts[bucket + 1] - self.starts[bucket] < fewest:
                offset, begin, fewest = i, self.starts[bucket], self.starts[bucket + 1] - self.starts[bucket]
        for i in range(begin, begin + fewest):
            place = self.places[i]
            if place >= offset and place - offset + length <= self.length:
                if memcmp(self.letters + place - offset, run, length * sizeof(letter_t)) == 0:
                    return True
        return False

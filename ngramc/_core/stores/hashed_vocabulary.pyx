"""The vocabulary of a KenLM binary, which finds a word by its hash alone."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..base cimport NO_WORD, load64, word_t
from .hash_tables cimport Table, aim_at, entry_of, open_table
from ..text.lexicon cimport Lexicon, Span
from ..text.transcoder cimport Text, view_text

import re

from ..text.lexicon import MARKERS

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object string)

cdef enum:
    GROUP = 64  # look-ups whose memory reads overlap
    PADDING = 8

cdef uint64_t MURMUR = 0xC6A4A7935BD1E995ULL


cdef inline uint64_t _hash(const uint8_t* text, size_t length) noexcept nogil:
    """Reads PADDING bytes past the text."""
    return _murmur(text, length, load64(text + length - length % 8) & ~(~(<uint64_t>0) << 8 * (length % 8)))


cdef inline uint64_t _murmur(const uint8_t* text, size_t length, uint64_t tail) noexcept nogil:
    """MurmurHash64A, seed 0. `tail` is the bytes that follow the last whole eight."""
    cdef uint64_t block, mixed = length * MURMUR
    while length >= 8:
        block = load64(text) * MURMUR
        mixed = (mixed ^ (block ^ block >> 47) * MURMUR) * MURMUR
        text += 8
        length -= 8
    mixed = (mixed ^ tail) * (MURMUR if length else 1)
    mixed = (mixed ^ mixed >> 47) * MURMUR
    return mixed ^ mixed >> 47


@cython.final
cdef class HashedVocabulary(Lexicon):
    """`entries` maps hashes to the `stored` words, of which <unk> is 0. Markers that are missing follow them.

    `text` spells the stored words, each ending in a NUL; it is None if the file has no words.
    """

    cdef readonly word_t stored
    cdef Table table
    cdef object entries, text, spaced
    cdef list spellings

    def __init__(self, entries, word_t stored, text):
        if not 0 < stored < 1 << 30:
            raise ValueError("the vocabulary has an impossible size")
        open_table(&self.table, entries, 12)
        self.entries, self.text = entries, text
        self.size = self.stored = stored
        self.bos, self.eos = self._marker(b"<s>"), self._marker(b"</s>")

    cdef word_t _marker(self, bytes spelling) except 0:
        cdef word_t word = self._find_spelling(spelling)
        if word and word != self.bos:
            return word
        self.size += 1
        return self.size - 1

    cdef inline word_t _find(self, uint64_t key, size_t bucket) noexcept nogil:
        cdef const uint8_t* entry = entry_of(&self.table, key, bucket)
        cdef uint32_t word = 0
        if entry:
            memcpy(&word, entry + 8, 4)
        return word if word < self.stored else 0

    cdef word_t _find_spelling(self, bytes spelling) except? 0:
        cdef bytes padded = spelling + bytes(PADDING)
        cdef uint64_t key = _hash(padded, len(spelling))
        return self._find(key, aim_at(&self.table, key))

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil:
        cdef uint64_t keys[GROUP]
        cdef Py_ssize_t i, group
        while count > 0:
            group = min(count, <Py_ssize_t>GROUP)
            for i in range(group):
                keys[i] = _hash(text + spans[i].start, spans[i].end - spans[i].start)
                words[i] = aim_at(&self.table, keys[i])
            for i in range(group):
                words[i] = self._find(keys[i], words[i])
            if self.size > self.stored:
                for i in range(group):
                    if keys[i] == BOS_HASH or keys[i] == EOS_HASH:
                        words[i] = self.bos if keys[i] == BOS_HASH else self.eos
            spans += group
            words += group
            count -= group
        return 0

    cdef word_t find_quickly(self, str token) except? 0:
        cdef Text text
        view_text(token, &text)
        if not PyUnicode_IS_COMPACT_ASCII(token):
            return NO_WORD
        # A str has no padding after its text, but has the object's header before it.
        cdef uint64_t last = load64(<const uint8_t*>text.data + text.length - 8)
        cdef uint64_t key = _murmur(<const uint8_t*>text.data, text.length, last >> 8 >> 8 * (7 - text.length % 8))
        return self._find(key, key % self.table.buckets) or NO_WORD

    def find(self, token):
        if not isinstance(token, str):
            return None
        if token in MARKERS:
            return (self.unk, self.bos, self.eos)[MARKERS.index(token)]
        try:
            return self._find_spelling(token.encode("utf-8", "surrogateescape")) or None
        except UnicodeEncodeError:
            return None

    cpdef object token(self, word_t word):
        if self.spellings is None:
            self.check()
            spellings = bytes(self.text).decode("utf-8", "surrogateescape").split("\0")[:self.stored]
            self.spellings = spellings + ["<s>"] * (self.bos >= self.stored) + ["</s>"] * (self.eos >= self.stored)
        if word >= len(self.spellings):
            raise IndexError(word)
        return self.spellings[word]

    def check(self):
        if self.text is None:
            raise ValueError(
                "this KenLM file was built with -v and holds no words, so it can only score; "
                "load the ARPA file that it was built from"
            )

    def has_spaced_tokens(self):
        if self.spaced is None:
            self.spaced = self.text is not None and re.search(rb"[\t-\r ]", self.text.data) is not None
        return self.spaced


cdef uint64_t BOS_HASH = _hash(b"<s>\0\0\0\0\0", 3), EOS_HASH = _hash(b"</s>\0\0\0\0", 4)

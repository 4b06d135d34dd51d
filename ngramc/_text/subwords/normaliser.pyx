"""Turn sentences into normalised UTF-8, through a table of characters."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from ..._runtime.base cimport Scratch, reserve
from ..transcoder cimport Text, character_t, view_text

from functools import cache

from .normalisers import describe

# An entry holds, from the low end: up to six bytes to write, their number (8 bits), and traits. A longer spelling,
# such as the three letters of a Hangul syllable, goes on in a second entry.
cdef enum:
    LENGTH_SHIFT = 48
    TRAIT_SHIFT = 56
    ENTRY_BYTES = 6
    CODE_POINTS = 0x110000
    GROWTH = 12  # the most bytes for a character
    HAS_SIGMA = -1

cdef enum:  # normalisers.Trait, then this module's own
    TRIMMED = 1
    DECIMAL_POINT = 2
    IN_NUMBER = 4
    SIGMA = 8
    CONTINUED = 16
    FILLED = 32


@cache
def normaliser_for(name):
    return Normaliser(name)


@cython.final
cdef class Normaliser:
    """Threads share the table without locks: each entry is one 64-bit write, and any value written is valid."""

    cdef object name
    cdef uint64_t* entries  # by code point, then the second entries; 0 until first met

    def __cinit__(self, name):
        self.name = name
        self.entries = <uint64_t*>calloc(2 * CODE_POINTS, sizeof(uint64_t))
        if self.entries == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.entries)

    def apply(self, sentences):
        """Each sentence's normal form, without its line end."""
        cdef tuple held = tuple(sentences)
        cdef Py_ssize_t i, count = len(held)
        cdef Scratch text_scratch = Scratch(), end_scratch = Scratch(), out = Scratch()
        cdef Text* texts = <Text*>reserve(text_scratch, count * sizeof(Text))
        cdef Py_ssize_t* ends = <Py_ssize_t*>reserve(end_scratch, (count + 1) * sizeof(Py_ssize_t))
        ends[0] = 0
        for i in range(count):
            view_text(<str?>held[i], texts + i)
        reserve(out, 3 * sum(map(len, held)))  # usually enough; growing takes the GIL
        with nogil:
            for i in range(count):
                ends[i + 1] = self._write(texts[i], out, ends[i])
        return [PyBytes_FromStringAndSize(<char*>out.data + ends[i], ends[i + 1] - ends[i]) for i in range(count)]

    cdef Py_ssize_t _write(self, Text text, Scratch out, Py_ssize_t start) except -1 nogil:
        cdef uint8_t* target = <uint8_t*>reserve(out, start + text.length * (1 if text.is_ascii else GROWTH))
        cdef Py_ssize_t written
        if text.width == 1:
            written = _normalise(self, <const uint8_t*>text.data, text.length, target + start)
        elif text.width == 2:
            written = _normalise(self, <const uint16_t*>text.data, text.length, target + start)
        else:
            written = _normalise(self, <const uint32_t*>text.data, text.length, target + start)
        if written != HAS_SIGMA:
            return start + written
        with gil:
            lowered = PyUnicode_FromKindAndData(text.width, text.data, text.length).lower()
            view_text(lowered, &text)
            return self._write(text, out, start)

    cdef uint64_t _fill(self, uint32_t index) except 0 with gil:
        spelling, traits = describe(chr(index % CODE_POINTS), self.name)
        if index >= CODE_POINTS:
            spelling = spelling[ENTRY_BYTES:]
        elif len(spelling) > ENTRY_BYTES:
            traits |= CONTINUED
        spelling = spelling[:ENTRY_BYTES]
        cdef uint64_t entry = int.from_bytes(spelling, "little"), flags = traits | FILLED
        self.entries[index] = entry | <uint64_t>len(spelling) << LENGTH_SHIFT | flags << TRAIT_SHIFT
        return self.entries[index]


cdef inline uint64_t _entry(Normaliser self, uint32_t index) except 0 nogil:
    cdef uint64_t entry = self.entries[index]
    return entry if entry else self._fill(index)


cdef inline bint _has(Normaliser self, uint32_t character, int trait) except -1 nogil:
    return _entry(self, character) >> TRAIT_SHIFT & trait != 0


cdef inline uint8_t* _emit(uint8_t* out, uint64_t entry) noexcept nogil:
    memcpy(out, &entry, 8)
    return out + <uint8_t>(entry >> LENGTH_SHIFT)


cdef Py_ssize_t _normalise(Normaliser self, const character_t* text, Py_ssize_t end, uint8_t* first) except -2 nogil:
    cdef Py_ssize_t i = 0
    cdef uint8_t* out = first
    cdef const uint64_t* entries = self.entries
    cdef uint64_t entry
    end -= end > 0 and text[end - 1] == c"\n"
    end -= end > 0 and text[end - 1] == c"\r"
    while i < end and _has(self, text[i], TRIMMED):
        i += 1
    while i < end and _has(self, text[end - 1], TRIMMED):
        end -= 1
    while i < end:
        entry = entries[text[i]]
        i += 1
        if entry >> TRAIT_SHIFT & (FILLED | CONTINUED | SIGMA | IN_NUMBER) == FILLED:
            out = _emit(out, entry)
            continue
        entry = _entry(self, text[i - 1])
        out = _emit(out, entry)
        if entry >> TRAIT_SHIFT & CONTINUED:
            out = _emit(out, _entry(self, CODE_POINTS + text[i - 1]))
        elif entry >> TRAIT_SHIFT & SIGMA:
            return HAS_SIGMA
        elif entry >> TRAIT_SHIFT & IN_NUMBER:
            i = _past_digits(self, text, i, end)
            if i + 1 < end and _has(self, text[i], DECIMAL_POINT) and _has(self, text[i + 1], IN_NUMBER):
                i = _past_digits(self, text, i + 1, end)
    return out - first


cdef inline Py_ssize_t _past_digits(
    Normaliser self, const character_t* text, Py_ssize_t i, Py_ssize_t end
) except -1 nogil:
    while i < end and _has(self, text[i], IN_NUMBER):
        i += 1
    return i

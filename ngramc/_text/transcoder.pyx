"""Turn a str into normalised UTF-8 in which only ASCII whitespace separates tokens."""

cimport cython
from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from .._runtime.base cimport Scratch, load64, reserve

from functools import cache

from .characters import describe, normalise

cdef extern from "Python.h":
    bint Py_UNICODE_ISSPACE(Py_UCS4 character) nogil

# A character's entry holds, from the low end: up to six bytes to write for it, their number (3 bits), its traits.
cdef enum:
    LENGTH_SHIFT = 48
    TRAIT_SHIFT = 51
    LONGEST_SPELLING = 6
    CODE_POINTS = 0x110000
    CODE_POINT_BITS = 21
    CLUSTER_BITS = 16
    STRIDE = 16  # characters tested for ASCII at once
    BETWEEN_TESTS = 64  # characters written one by one, before the next test for ASCII
    ZERO_WIDTH_JOINER = 0x200D  # makes one emoji of several
    EM_DASH = 0x2014
    LEFT_QUOTE = 0x2018
    RIGHT_QUOTE = 0x2019
    ELLIPSIS = 0x2026
    LONGEST_RUN = 8  # of dashes or dots in one token
    LONGEST_QUOTATION = 64  # characters to look back; a longer one ends in punctuation, as a rule
    NOT_NORMAL = -1

cdef enum:  # characters.Trait
    REWRITTEN = 1
    COMPOSES = 2
    NON_STARTER = 4
    ATTACHES = 8
    JOINS_WORDS = 16
    JOINS_DIGITS = 32
    OPENS_MARKER = 64
    WORD = 128
    DIGIT = 256
    ALONE = 512
    IN_CONTEXT = 1024
    OPENS_UPPER_UNK = 2048
    NEEDS_NEIGHBOURS = WORD - 1 | IN_CONTEXT


@cache
def transcoder_for(str rules, bint lowercase):
    return Transcoder(rules, lowercase)


@cython.final
cdef class Transcoder:
    """Caches what `characters.describe` says of each character.

    Threads share the tables without locks: each entry is one 64-bit write, and any value written is valid.
    """

    def __cinit__(self, str rules not None, bint lowercase):
        self.rules = rules
        self.lowercase = lowercase
        self.keeps_ascii = rules not in ("words", "words-1")
        self.entries = <uint64_t*>calloc(CODE_POINTS + (1 << CLUSTER_BITS), sizeof(uint64_t))
        if self.entries == NULL:
            raise MemoryError()
        self.stable_clusters = self.entries + CODE_POINTS

    def __dealloc__(self):
        free(self.entries)

    cdef Py_ssize_t write(self, const Text* text, Scratch out, Py_ssize_t start) except -1 nogil:
        """Write the text into `out` from `start`, and return where it ends."""
        cdef Py_ssize_t written
        if text.is_ascii and self.keeps_ascii and not self.lowercase:
            memcpy(<uint8_t*>reserve(out, start + text.length) + start, text.data, text.length)
            return start + text.length
        reserve(out, start + text.length * LONGEST_SPELLING)
        written = self._write(text, <uint8_t*>out.data + start, False)
        if written == NOT_NORMAL:
            return self._normalise_and_write(text, out, start)
        return start + written

    cdef Py_ssize_t _write(self, const Text* text, uint8_t* out, bint is_normal) except -2 nogil:
        if text.width == 1:
            return _transcode(self, <const uint8_t*>text.data, text.length, out, is_normal)
        if text.width == 2:
            return _transcode(self, <const uint16_t*>text.data, text.length, out, is_normal)
        return _transcode(self, <const uint32_t*>text.data, text.length, out, is_normal)

    cdef Py_ssize_t _normalise_and_write(
        self, const Text* text, Scratch out, Py_ssize_t start
    ) except -1 with gil:
        cdef Text normal
        string = PyUnicode_FromKindAndData(text.width, text.data, text.length)
        string = normalise(string, self.rules, self.lowercase)
        view_text(string, &normal)
        reserve(out, start + normal.length * LONGEST_SPELLING)
        return start + self._write(&normal, <uint8_t*>out.data + start, True)

    cdef uint64_t _cache_entry(self, Py_UCS4 character) except 0 with gil:
        spelling, traits = describe(chr(character), self.rules, self.lowercase)
        entry = int.from_bytes(spelling, "little") | traits << TRAIT_SHIFT
        self.entries[character] = <uint64_t>entry | <uint64_t>len(spelling) << LENGTH_SHIFT
        return self.entries[character]

    cdef int _cache_cluster(self, uint64_t cluster, uint64_t* slot) except -1 with gil:
        cdef uint64_t rest = cluster
        characters = []
        while rest:
            characters.append(chr(rest & ((1 << CODE_POINT_BITS) - 1)))
            rest >>= CODE_POINT_BITS
        one_by_one = "".join([normalise(each, self.rules, self.lowercase) for each in characters])
        if one_by_one != normalise("".join(characters), self.rules, self.lowercase):
            return False
        slot[0] = cluster
        return True


cdef inline uint64_t _entry(Transcoder self, uint32_t character) except 0 nogil:
    cdef uint64_t entry = self.entries[character]
    return entry if entry else self._cache_entry(character)


cdef inline uint8_t* _emit(uint8_t* out, uint64_t entry) noexcept nogil:
    memcpy(out, &entry, 8)
    return out + ((entry >> LENGTH_SHIFT) & 7)


cdef inline uint8_t* _emit_unpadded(uint8_t* out, uint64_t entry) noexcept nogil:
    if not (entry >> TRAIT_SHIFT) & ALONE:
        return _emit(out, entry)
    cdef uint64_t spelling = entry >> 8
    memcpy(out, &spelling, 8)
    return out + ((entry >> LENGTH_SHIFT) & 7) - 2


cdef inline Py_ssize_t _copy_ascii(
    const character_t* text, Py_ssize_t length, uint8_t* out, bint lowercase
) noexcept nogil:
    """Copy the whole strides of ASCII that the text starts with, and return their length."""
    cdef uint64_t seen, low_bits = 0x7F * (~(<uint64_t>0) // <character_t>-1)  # 0x7F in each character
    cdef uint8_t character, case_shift = 32 if lowercase else 0
    cdef Py_ssize_t i, count = 0
    while count + STRIDE <= length:
        seen = 0
        for i in range(STRIDE * sizeof(character_t) // 8):
            seen |= load64(<const uint64_t*>(text + count) + i)
        if seen & ~low_bits:
            break
        count += STRIDE
    for i in range(count):
        character = <uint8_t>text[i]
        out[i] = character + (case_shift if <uint8_t>(character - c"A") < 26 else 0)
    return count


cdef inline Py_ssize_t _emit_independent(
    const uint64_t* entries, const character_t* text, Py_ssize_t length, uint8_t** cursor
) noexcept nogil:
    """Write characters until one is new or depends on its neighbours, and return how many."""
    cdef uint8_t* out = cursor[0]
    cdef uint64_t entry
    cdef Py_ssize_t i = 0
    while i < length:
        entry = entries[text[i]]
        if (entry - 1) & <uint64_t>NEEDS_NEIGHBOURS << TRAIT_SHIFT:  # the borrow reaches the traits only from 0
            break
        out = _emit(out, entry)
        i += 1
    cursor[0] = out
    return i


cdef Py_ssize_t _transcode(
    Transcoder self, const character_t* text, Py_ssize_t length, uint8_t* start, bint is_normal
) except -2 nogil:
    """The bytes written, or NOT_NORMAL if the text must be normalised as a whole first."""
    cdef const uint64_t* entries = self.entries
    cdef uint8_t* out = start
    cdef Py_ssize_t i = 0, j, stop, marker, kept, copied
    cdef uint64_t entry, traits
    while i < length:
        if self.keeps_ascii:
            copied = _copy_ascii(text + i, length - i, out, self.lowercase)
            out += copied
            i += copied
        stop = min(i + BETWEEN_TESTS, length)
        while True:
            i += _emit_independent(entries, text + i, stop - i, &out)
            if i >= stop:
                break
            entry = _entry(self, text[i])
            traits = entry >> TRAIT_SHIFT
            if not is_normal and (traits & REWRITTEN or traits & COMPOSES and not _is_stable(self, text, i)):
                return NOT_NORMAL
            marker = _marker_length(self, text + i, length - i, traits) if traits & OPENS_MARKER else 0
            if marker:
                out[0] = out[marker + 1] = c" "
                for j in range(marker):
                    out[1 + j] = _ascii(self, text[i + j])
                out += marker + 2
                i += marker
                continue
            kept = _kept_together(self, text, length, i) if traits & IN_CONTEXT else 0
            if kept:
                out = _emit_together(entries, text + i, kept, out)
                i += max(kept, -kept)
                continue
            if traits & (JOINS_WORDS | JOINS_DIGITS) and _joins(self, text, length, i, traits):
                out = _emit_unpadded(out, entry)
            elif traits & ATTACHES and _follows_lone_token(text, i, start, out):
                out = _emit(out - 1, entry)
                if text[i] == ZERO_WIDTH_JOINER and i + 1 < length and _is_symbol(self, text[i + 1]):
                    i += 1
                    out = _emit_unpadded(out, self.entries[text[i]])
                out[0] = c" "
                out += 1
            else:
                out = _emit(out, entry)
            i += 1
    return out - start


cdef inline int _is_stable(Transcoder self, const character_t* text, Py_ssize_t i) except -1 nogil:
    """Whether the mark at `i` and its base can be normalised separately. False past three characters."""
    cdef uint64_t cluster = text[i]
    cdef Py_ssize_t first = i
    while first > 0:
        if i - first == 2:
            return False
        first -= 1
        cluster = cluster << CODE_POINT_BITS | text[first]
        if not (self.entries[text[first]] >> TRAIT_SHIFT) & NON_STARTER:
            break
    cdef uint64_t* slot = self.stable_clusters + (cluster * 0x9E3779B97F4A7C15ULL >> (64 - CLUSTER_BITS))
    return slot[0] == cluster or self._cache_cluster(cluster, slot)


cdef inline int _joins(
    Transcoder self, const character_t* text, Py_ssize_t length, Py_ssize_t i, uint64_t traits
) except -1 nogil:
    if i == 0 or i + 1 == length:
        return False
    cdef uint64_t shared = (_entry(self, text[i - 1]) & _entry(self, text[i + 1])) >> TRAIT_SHIFT
    return shared & (WORD if traits & JOINS_WORDS else DIGIT) != 0


cdef inline Py_ssize_t _kept_together(
    Transcoder self, const character_t* text, Py_ssize_t length, Py_ssize_t i
) except? -1 nogil:
    """How many characters from `i` stay with the word beside them or, if negative, make a token of their own.

    No rule may depend on case, which may be lowered first.
    """
    cdef uint32_t mark = text[i], before = text[i - 1] if i else 10, after = text[i + 1] if i + 1 < length else 10
    cdef Py_ssize_t run = 2
    if after == mark and (mark == c"-" or mark == c"." or mark == EM_DASH or mark == ELLIPSIS):
        while run < LONGEST_RUN and i + run < length and text[i + run] == mark:
            run += 1
        if mark == c"-" and run == 2 and before == c" " and i + 2 < length and _is_ascii_word(self, text[i + 2]):
            return 2  # --help
        return -run
    if mark == c"'" or mark == LEFT_QUOTE or mark == RIGHT_QUOTE:
        return _is_apostrophe(self, text, i, before, after)
    if after <= 32 or mark == EM_DASH or mark == ELLIPSIS:
        return 0
    if mark == c"-":  # -5
        return c"0" <= after <= c"9" and (Py_UNICODE_ISSPACE(before) or before == c"(")
    if mark == c":":
        if after == c"/" and i + 2 < length and text[i + 2] == c"/" and _is_ascii_word(self, before):
            return _address_length(self, text + i, length - i)
        return 0
    if mark != c"#" and _is_ascii_word(self, before) and _is_ascii_word(self, after):  # a.com, AT&T, bob@a.com
        if mark == c"." and i >= 3 and (text[i - 3] | 32) == (text[i - 2] | 32) == (before | 32) == c"w":
            return _address_length(self, text + i, length - i)
        return 1
    return (mark == c"@" or mark == c"#") and _is_word(self, after) and not _is_word(self, before)


cdef inline int _is_apostrophe(
    Transcoder self, const character_t* text, Py_ssize_t i, uint32_t before, uint32_t after
) except -1 nogil:
    """Whether a single quote at a word's edge is part of it: in ’tis, and in boys' unless it closes a quotation."""
    cdef Py_ssize_t j
    if _is_word(self, after):
        return text[i] == RIGHT_QUOTE and Py_UNICODE_ISSPACE(before)
    if text[i] == LEFT_QUOTE or not _is_word(self, before):
        return False
    for j in range(i - 2, max(i - LONGEST_QUOTATION, -1), -1):
        if text[j] == 10:
            break
        if text[j] == c"'" or text[j] == LEFT_QUOTE or text[j] == RIGHT_QUOTE:
            if not _is_word(self, text[j + 1]):
                break
            if text[j] != RIGHT_QUOTE and (j == 0 or not _is_word(self, text[j - 1])):
                return False
    return True


cdef Py_ssize_t _address_length(Transcoder self, const character_t* text, Py_ssize_t length) except -1 nogil:
    """The rest of a web address, without the punctuation or unmatched bracket that follows it."""
    cdef Py_ssize_t i, end = 0, depth = 0
    cdef uint32_t character
    for i in range(length):
        character = text[i]
        if _entry(self, character) >> TRAIT_SHIFT | DIGIT == WORD | DIGIT:
            end = i + 1
            continue
        depth += (character == c"(" or character == c"[") - (character == c")" or character == c"]")
        if not 32 < character < 127 or depth < 0 or character in b'"<>`':
            break
        if character in b"/=)]":
            end = i + 1
    return end


cdef inline uint8_t* _emit_together(
    const uint64_t* entries, const character_t* text, Py_ssize_t kept, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    out[0] = c" "
    out += kept < 0
    for i in range(max(kept, -kept)):
        out = _emit_unpadded(out, entries[text[i]])
    out[0] = c" "
    return out + (kept < 0)


cdef inline int _is_word(Transcoder self, uint32_t character) except -1 nogil:
    return (_entry(self, character) >> TRAIT_SHIFT) & WORD != 0


cdef inline int _is_ascii_word(Transcoder self, uint32_t character) except -1 nogil:
    return _is_word(self, character) and (self.entries[character] >> LENGTH_SHIFT) & 7 == 1


cdef inline int _is_symbol(Transcoder self, uint32_t character) except -1 nogil:
    return _entry(self, character) >> TRAIT_SHIFT == ALONE


cdef inline bint _follows_lone_token(
    const character_t* text, Py_ssize_t i, const uint8_t* start, const uint8_t* out
) noexcept nogil:
    # A character that is a token by itself is written between spaces. Was the last space one of those?
    return out > start and out[-1] == c" " and not Py_UNICODE_ISSPACE(text[i - 1])


cdef inline uint8_t _ascii(Transcoder self, uint32_t character) noexcept nogil:
    return character + 32 if self.lowercase and c"A" <= character <= c"Z" else character


cdef inline Py_ssize_t _marker_length(
    Transcoder self, const character_t* text, Py_ssize_t length, uint64_t traits
) noexcept nogil:
    """The length of the <s>, </s>, <unk> or <UNK> that the text starts with, or 0."""
    cdef uint64_t spelling = 0
    cdef Py_ssize_t i
    for i in range(min(length, 5)):
        if text[i] > 127:
            break
        spelling = spelling << 8 | _ascii(self, text[i])
        if spelling in (0x3C733EULL, 0x3C2F733EULL, 0x3C756E6B3EULL) or (
            spelling == 0x3C554E4B3EULL and traits & OPENS_UPPER_UNK
        ):
            return i + 1
    return 0


def scan_lines(str string not None):
    """The number of LFs in a string, and whether it has a NUL."""
    cdef Text text
    view_text(string, &text)
    if text.width == 1:
        return _scan_lines(<const uint8_t*>text.data, text.length)
    if text.width == 2:
        return _scan_lines(<const uint16_t*>text.data, text.length)
    return _scan_lines(<const uint32_t*>text.data, text.length)


cdef tuple _scan_lines(const character_t* text, Py_ssize_t length):
    # Counters as narrow as the characters let the compiler use whole vectors.
    cdef Py_ssize_t i, lines = 0, start = 0
    cdef character_t found, nuls = 0
    while start < length:
        found = 0
        for i in range(start, min(start + 240, length)):
            found += text[i] == 10
            nuls |= text[i] == 0
        lines += found
        start += 240
    return lines, nuls != 0

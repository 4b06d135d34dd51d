"""Take one string out of each line of JSON, without the GIL and without building the rest of the record.

Only the usual case is handled: a valid object that has the string at its top level. Any other line is left to the
standard library, which words the errors.
"""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy, strncmp

from .._runtime.base cimport Scratch, load64, reserve

cdef enum:
    DEEPEST = 64

cdef uint64_t ONES = 0x0101010101010101ULL
cdef const char* ESCAPES = b'"\\/bfnrt'
cdef const char* ESCAPED = b'"\\/\b\f\n\r\t'


cdef struct Line:
    # A NUL follows a bytes object. No rule of JSON accepts one, so only reads of several bytes check for the end.
    const uint8_t* at
    const uint8_t* end
    const uint8_t* key  # with its quotes
    size_t key_size
    uint8_t* text       # room for any string of the line
    Py_ssize_t size     # of the string that was found, or -1
    uint8_t* spare      # room for the other strings


def strings_at(lines, str field not None):
    """For each line of UTF-8, the string that the field holds, or None if the line is not of the usual kind."""
    cdef tuple held = tuple(lines)
    cdef bytes data, key = f'"{field}"'.encode("utf-8", "surrogatepass")
    cdef Py_ssize_t i, count = len(held), longest = max(map(len, held), default=0)
    cdef Scratch line_scratch = Scratch(), text_scratch = Scratch()
    cdef Line* found = <Line*>reserve(line_scratch, count * sizeof(Line))
    cdef uint8_t* spare = <uint8_t*>reserve(text_scratch, longest + sum(map(len, held)))
    cdef uint8_t* text = spare + longest
    for i in range(count):
        data = held[i]
        found[i] = Line(data, <const uint8_t*>data + len(data), key, len(key), text, -1, spare)
        text += len(data)
    with nogil:
        for i in range(count):
            if not (_next(found + i) == c"{" and _value(found + i, 0) and not _next(found + i)):
                found[i].size = -1
    return [_decoded(found + i) for i in range(count)]


cdef object _decoded(const Line* line):
    if line.size < 0 or line.at != line.end:
        return None
    try:
        return PyUnicode_DecodeUTF8(<const char*>line.text, line.size, NULL)
    except UnicodeDecodeError:
        return None


cdef inline uint8_t _next(Line* line) noexcept nogil:
    while line.at[0] in b" \t\n\r":
        line.at += 1
    return line.at[0]


cdef inline bint _take(Line* line, uint8_t byte) noexcept nogil:
    if _next(line) != byte:
        return False
    line.at += 1
    return True


cdef bint _value(Line* line, int depth) noexcept nogil:
    cdef uint8_t opening = _next(line), closing = c"}" if opening == c"{" else c"]"
    if opening == c'"':
        return _string(line, line.spare) >= 0
    if opening not in b"{[":
        return _word(line, b"true", 4) or _word(line, b"false", 5) or _word(line, b"null", 4) or _number(line)
    line.at += 1
    if _take(line, closing):
        return True
    while depth < DEEPEST and (_member(line, depth) if opening == c"{" else _value(line, depth + 1)):
        if not _take(line, c","):
            return _take(line, closing)
    return False


cdef bint _member(Line* line, int depth) noexcept nogil:
    if _next(line) != c'"':
        return False
    cdef const uint8_t* key = line.at
    cdef Py_ssize_t length = _string(line, line.spare)
    cdef size_t size = line.at - key
    if length < 0 or not _take(line, c":") or (depth == 0 and length + 2 != size):  # a key with escapes
        return False
    if depth or size != line.key_size or memcmp(key, line.key, size):
        return _value(line, depth + 1)
    line.size = _string(line, line.text) if _next(line) == c'"' else -1
    return line.size >= 0


cdef inline bint _word(Line* line, const char* word, size_t size) noexcept nogil:
    if strncmp(<const char*>line.at, word, size):
        return False
    line.at += size
    return True


cdef bint _number(Line* line) noexcept nogil:
    _word(line, b"-", 1)
    if not (_word(line, b"0", 1) or _digits(line)) or (_word(line, b".", 1) and not _digits(line)):
        return False
    if line.at[0] not in b"eE":
        return True
    line.at += 1 + (line.at[1] in b"+-")
    return _digits(line)


cdef inline bint _digits(Line* line) noexcept nogil:
    cdef const uint8_t* start = line.at
    while c"0" <= line.at[0] <= c"9":
        line.at += 1
    return line.at > start


cdef Py_ssize_t _string(Line* line, uint8_t* first) noexcept nogil:
    """Write out the string that opens here. Returns its size, or -1."""
    cdef const uint8_t* at = line.at + 1
    cdef const char* escape
    cdef uint8_t* out = first
    cdef uint32_t code, low
    while True:
        while line.end - at >= 8 and not _has_special_byte(load64(at)):
            memcpy(out, at, 8)
            at, out = at + 8, out + 8
        while at[0] >= 32 and at[0] not in b'"\\':
            out[0] = at[0]
            at, out = at + 1, out + 1
        if at[0] != c"\\":
            break
        while at[0] == c"\\":
            if at[1] != c"u":
                escape = <const char*>memchr(ESCAPES, at[1], 8)
                if escape == NULL:
                    return -1
                out[0] = ESCAPED[escape - ESCAPES]
                at, out = at + 2, out + 1
                continue
            code = _hex(at + 2)
            if code >> 10 == 0x36 and at[6] == c"\\" and at[7] == c"u":  # a surrogate pair
                low = _hex(at + 8)
                code, at = 0x10000 + (code - 0xD800 << 10) + low - 0xDC00 if low >> 10 == 0x37 else 0x110000, at + 6
            if code >= 0x110000:
                return -1
            at, out = at + 6, _write_character(out, code)
    if at[0] != c'"':
        return -1
    line.at = at + 1
    return out - first


cdef inline bint _has_special_byte(uint64_t word) noexcept nogil:
    """Whether one of eight bytes is a control, a quote or a backslash. Each subtraction borrows only from such."""
    cdef uint64_t borrows = (word - 32 * ONES) | ((word ^ 0x22 * ONES) - ONES) | ((word ^ 0x5C * ONES) - ONES)
    return borrows & ~word & 0x80 * ONES != 0


cdef inline uint32_t _hex(const uint8_t* digits) noexcept nogil:
    """The value of four digits, or one that is past Unicode."""
    cdef uint32_t value = 0
    cdef int i
    for i in range(4):
        if not (<uint8_t>(digits[i] - c"0") < 10) | (<uint8_t>((digits[i] | 32) - c"a") < 6):
            return 0x110000
        value = value << 4 | (digits[i] & 15) + 9 * (digits[i] >> 6)
    return value


cdef inline uint8_t* _write_character(uint8_t* out, uint32_t code) noexcept nogil:
    cdef int i, following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[0] = code >> 6 * following | (0xFF80 >> following & 0xFF if following else 0)
    for i in range(following):
        out[following - i] = 0x80 | code >> 6 * i & 63
    return out + following + 1

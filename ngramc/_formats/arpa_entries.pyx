"""Parse the entries of an ARPA file. The text needs TEXT_PADDING readable bytes past its end."""

from libc.math cimport INFINITY, NAN, isnan, pow
from libc.stdint cimport int64_t, uint64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

from .._runtime.base cimport MAX_ORDER, address, load64, lowest_bit, space_mask, word_t, writable_address
from .._text.vocabulary cimport Span, Vocabulary

cpdef enum:
    TEXT_PADDING = 64

cdef enum:
    BATCH_WORDS = 1024  # looked up together

# Rounding leaves some tools' log probabilities a little above 0.
cdef float LARGEST_ROUNDING = 0.01
cdef float LOG_ZERO = -99
cdef uint64_t ZERO_DIGITS = 0x3030303030303030ULL
cdef uint64_t BYTE_MASKS[9]
BYTE_MASKS[:] = [256 ** length - 1 for length in list(range(9))]


class EntryError(ValueError):
    """Its arguments are the cause, and a position in the line at fault."""


def count_lines(text, size_t start, size_t stop):
    """The number of line ends in a range: LF, CRLF or CR."""
    cdef const uint8_t* data = <const uint8_t*>address(text, stop + TEXT_PADDING)
    cdef size_t i, size, total = 0
    cdef uint8_t ends  # a byte-wide counter vectorises best
    with nogil:
        while start < stop:
            ends, size = 0, min(stop - start, <size_t>240)
            for i in range(start, start + size):
                ends += (data[i] == c"\n") | ((data[i] == c"\r") & (data[i + 1] != c"\n"))
            total += ends
            start += size
    return total


def find_heading(text, size_t start, size_t stop):
    """The offset of the first backslash that opens a line, as section headings do, or `stop`."""
    cdef const uint8_t* data = <const uint8_t*>address(text, stop)
    cdef const uint8_t* found
    cdef size_t before, position = start
    with nogil:
        while position < stop:
            found = <const uint8_t*>memchr(data + position, c"\\", stop - position)
            before = position = found - data if found else stop
            while before > start and (data[before - 1] == c" " or data[before - 1] == c"\t"):
                before -= 1
            if not found or before == start or data[before - 1] == c"\n" or data[before - 1] == c"\r":
                break
            position += 1
    return position


def parse_entries(text, size_t start, size_t stop, Vocabulary vocabulary not None, table, bint clamp):
    """Fill a table, whose rows are words, logprob and backoff, from whole lines. Returns the rows used.

    With `clamp`, any log probability above 0 is read as 0.
    """
    cdef size_t capacity = len(table), length = table.shape[1] - 2
    if not 1 <= length <= MAX_ORDER:
        raise ValueError("the table has the wrong shape")
    cdef const uint8_t* data = <const uint8_t*>address(text, stop + TEXT_PADDING)
    cdef word_t* rows = <word_t*>writable_address(table, capacity * (length + 2) * sizeof(word_t))
    cdef Span spans[BATCH_WORDS + MAX_ORDER]
    cdef Span fields[MAX_ORDER + 3]
    cdef size_t i, end, block = start, field_count = 0, span_count = 0, count = 0, done = 0
    cdef uint64_t spaces
    cdef uint8_t space
    with nogil:
        while block < stop:
            spaces = space_mask(data + block, 32)
            if stop - block < 64:
                spaces &= ~(~(<uint64_t>0) << (stop - block))
            while spaces:
                end = block + lowest_bit(spaces)
                spaces &= spaces - 1
                space = data[end]
                if space == c"\v" or space == c"\f":  # lmplz leaves these inside words
                    continue
                fields[field_count] = Span(start, end)
                field_count += end > start
                if field_count > length + 2:
                    _refuse_fields(length, end)
                start = end + 1
                if space == c" " or space == c"\t" or not field_count:
                    continue
                if field_count <= length or count == capacity:
                    _refuse_fields(length, fields[0].start)
                _read_weights(data, fields, field_count, length, rows + count * (length + 2) + length, clamp)
                for i in range(length):
                    spans[span_count + i] = fields[i + 1]
                span_count += length
                count += 1
                field_count = 0
                if span_count >= BATCH_WORDS:
                    _read_words(data, spans, count - done, length, vocabulary, rows + done * (length + 2))
                    done, span_count = count, 0
            block += 64
        _read_words(data, spans, count - done, length, vocabulary, rows + done * (length + 2))
    return count


cdef int _read_words(
    const uint8_t* text, const Span* spans, size_t count, size_t length, Vocabulary vocabulary, word_t* rows
) except -1 nogil:
    cdef word_t words[BATCH_WORDS + MAX_ORDER]
    cdef word_t unk = vocabulary.unk
    cdef size_t row, column, i = 0
    vocabulary.look_up(text, spans, count * length, words)
    for row in range(count):
        for column in range(length):
            rows[row * (length + 2) + column] = words[i]
            if words[i] == unk and not _spells_unk(text + spans[i].start, spans[i].end - spans[i].start):
                _refuse("the word {} is not among the 1-grams", text, spans[i])
            i += 1
    return 0


cdef inline bint _spells_unk(const uint8_t* text, size_t length) noexcept nogil:
    return length == 5 and (memcmp(text, b"<unk>", 5) == 0 or memcmp(text, b"<UNK>", 5) == 0)


cdef inline int _read_weights(
    const uint8_t* text, const Span* fields, size_t field_count, size_t length, word_t* payload, bint clamp
) except -1 nogil:
    cdef float logprob = _number(text + fields[0].start, fields[0].end - fields[0].start), backoff = 0
    if not logprob <= 0:
        if isnan(logprob):
            _refuse("{} is not a log probability", text, fields[0])
        if logprob > LARGEST_ROUNDING and not clamp:
            _refuse("the log probability {} is above 0 (`ngramc build_binary -i` reads it as 0)", text, fields[0])
        logprob = 0
    if field_count == length + 2:
        backoff = _number(text + fields[length + 1].start, fields[length + 1].end - fields[length + 1].start)
        if not backoff < INFINITY:
            _refuse("{} is one word too many, or is not a backoff weight", text, fields[length + 1])
        backoff = LOG_ZERO if backoff == -INFINITY else backoff
    memcpy(payload, &logprob, 4)
    memcpy(payload + 1, &backoff, 4)
    return 0


cdef inline uint64_t _value_of_digits(uint64_t digits) noexcept nogil:
    """The value of eight decimal digits, packed a byte each with the leading digit in the low byte."""
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FFULL
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFFULL
    return (digits * 10000 + (digits >> 32)) & 0xFFFFFFFFULL


cdef inline float _number(const uint8_t* text, size_t length) noexcept nogil:
    """A field's value, or NaN. The usual form, as in -1.2345678, takes no loop."""
    cdef size_t places = length - 3
    if length == 1 and text[0] == c"0":
        return 0
    if places > 16 or (text[0] != c"-") | (<uint8_t>(text[1] - c"0") > 9) | (text[2] != c"."):
        return _any_number(text, text + length)
    cdef size_t high_places = min(places, <size_t>8)
    cdef uint64_t high = (load64(text + 3) ^ ZERO_DIGITS) & BYTE_MASKS[high_places]
    cdef uint64_t low = (load64(text + 11) ^ ZERO_DIGITS) & BYTE_MASKS[places - high_places]
    if (high | low | (high + 0x0606060606060606ULL) | (low + 0x0606060606060606ULL)) & 0xF0F0F0F0F0F0F0F0ULL:
        return _any_number(text, text + length)
    high = _value_of_digits(high) + <uint64_t>(text[1] - c"0") * 100000000
    return <int64_t>(high * 100000000 + _value_of_digits(low)) * -1e-16


cdef float _any_number(const uint8_t* text, const uint8_t* end) noexcept nogil:
    # C's strtod would follow the locale, and might want a decimal comma.
    cdef double sign = -1 if text[0] == c"-" else 1, digits = 0, exponent = 0, exponent_sign
    cdef int64_t scale = 0
    cdef bint has_digits = False, has_point = False
    text += text[0] == c"-" or text[0] == c"+"
    if (end - text == 3 or end - text == 8) and not (
        (load64(text) | 0x2020202020202020ULL) ^ load64(b"infinity")
    ) & BYTE_MASKS[end - text]:
        return sign * INFINITY
    while text < end and (c"0" <= text[0] <= c"9" or (text[0] == c"." and not has_point)):
        if text[0] == c".":
            has_point = True
        elif digits < 1e18:
            digits, has_digits = 10 * digits + (text[0] - c"0"), True
            scale -= has_point
        else:
            scale += not has_point
        text += 1
    if end - text > 1 and (text[0] == c"e" or text[0] == c"E"):
        exponent_sign = -1 if text[1] == c"-" else 1
        text += 1 + (end - text > 2 and (text[1] == c"-" or text[1] == c"+"))
        while text < end and c"0" <= text[0] <= c"9":
            exponent = 10 * exponent + exponent_sign * (text[0] - c"0")
            text += 1
    if text < end or not has_digits:
        return NAN
    return sign * digits * pow(10, scale + exponent) if digits else 0


cdef int _refuse(const char* cause, const uint8_t* text, Span field) except -1 with gil:
    shown = text[field.start:min(field.end, field.start + 60)].decode("utf-8", "replace")
    raise EntryError(cause.decode().format(repr(shown)), field.start)


cdef int _refuse_fields(size_t length, size_t position) except -1 with gil:
    words = "1 word" if length == 1 else f"{length} words"
    raise EntryError(f"an entry here is a log probability, {words} and perhaps a backoff weight", position)

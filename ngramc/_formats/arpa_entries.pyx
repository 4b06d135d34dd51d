"""Parse and write the entries of an ARPA file. Text to parse needs TEXT_PADDING readable bytes past its end."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, isnan, pow
from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

from .._runtime.base cimport (
    AHEAD,
    MAX_ORDER,
    NO_WORD,
    Scratch,
    address,
    load64,
    lowest_bit,
    node_t,
    prefetch,
    reserve,
    space_mask,
    word_t,
    writable_address,
)
from .._stores.trie cimport Level, Node, Trie, node_at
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


cdef enum:
    NUMBER_BYTES = 32
    SHORT_WORD = 16  # bytes that are copied whatever a word's length

cdef double POWERS[23]
POWERS[:] = [10.0 ** exponent for exponent in list(range(23))]


@cython.final
cdef class LineWriter:
    """Formats ARPA entries, for one thread. Word i is written as `text[offsets[i]:offsets[i + 1]]`."""

    cdef Trie trie
    cdef object text, offsets
    cdef Scratch lines, numbers

    def __cinit__(self, Trie trie not None, text, offsets):
        if len(offsets) != trie.size(0) + 1 or len(text) < int(offsets[-1]) + 16:
            raise ValueError("the spellings do not match the model")
        self.trie, self.text, self.offsets = trie, text, offsets
        self.lines, self.numbers = Scratch(), Scratch()

    def format(self, int depth, nodes):
        """The lines of some nodes, valid until the next call."""
        rows = self.trie.rows(depth, nodes)
        cdef size_t i, column, size = 0, length, count = len(nodes), width = depth + 1
        cdef const node_t* chosen = <const node_t*>address(nodes, count * sizeof(node_t))
        cdef const word_t* words = <const word_t*>address(rows, 0)
        cdef const uint8_t* text = <const uint8_t*>address(self.text, 0)
        cdef const uint32_t* starts = <const uint32_t*>address(self.offsets, 0)
        cdef Level level = self.trie.levels[depth]
        cdef bint has_backoff = depth + 1 < self.trie.order
        cdef const Node* node
        cdef char* out
        cdef word_t word
        cdef Number* numbers = <Number*>reserve(self.numbers, 2 * count * sizeof(Number))
        cdef size_t short_line = 2 * NUMBER_BYTES + width * (SHORT_WORD + 1), before = max(depth, 1) - 1
        cdef const word_t* coming
        reserve(self.lines, count * short_line)
        with nogil:
            # A loop of their own lets several numbers' long chains of arithmetic overlap.
            for i in range(count):
                node = node_at(&level, chosen[i])
                if node.word == NO_WORD:
                    with gil:
                        raise ValueError("a hole is no n-gram")
                _spell_number(numbers + 2 * i, node.logprob)
                if has_backoff:
                    _spell_number(numbers + 2 * i + 1, node.backoff)
            out = <char*>self.lines.data
            for i in range(count):
                coming = words + min(i + 2 * AHEAD, count - 1) * width
                prefetch(starts + coming[depth])
                prefetch(starts + coming[before])
                coming = words + min(i + AHEAD, count - 1) * width
                prefetch(text + starts[coming[depth]])
                prefetch(text + starts[coming[before]])
                out = _put_number(out, numbers + 2 * i)
                for column in range(width):
                    word = words[i * width + column]
                    length = starts[word + 1] - starts[word]
                    out[0] = c" " if column else c"\t"
                    memcpy(out + 1, text + starts[word], SHORT_WORD)
                    if length > SHORT_WORD:
                        size = out - <char*>self.lines.data
                        out = <char*>reserve(self.lines, size + length + (count - i) * short_line) + size
                        memcpy(out + 1, text + starts[word], length)
                    out += length + 1
                if has_backoff:
                    out[0] = c"\t"
                    out = _put_number(out + 1, numbers + 2 * i + 1)
                out[0] = c"\n"
                out += 1
            size = out - <char*>self.lines.data
        return memoryview(self.lines.owner)[:size]


cdef struct Number:
    char text[19]
    uint8_t length


cdef inline void _spell_number(Number* number, float value) noexcept nogil:
    number.length = _write_number(number.text, value) - number.text


cdef inline char* _put_number(char* out, const Number* number) noexcept nogil:
    memcpy(out, number, sizeof(Number))
    return out + number.length


cdef inline uint64_t _eight_digits(uint64_t number) noexcept nogil:
    """The decimal digits of a number below 10**8, packed a byte each with the leading digit in the low byte."""
    cdef uint64_t fours = number // 10000 | number % 10000 << 32
    cdef uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FULL
    cdef uint64_t twos = hundreds | (fours - 100 * hundreds) << 16
    cdef uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FULL
    return tens | (twos - 10 * tens) << 8


cdef inline char* _write_number(char* out, float value) noexcept nogil:
    """Write few digits, but enough to read the same float back."""
    cdef double size = fabs(value)
    if size == 0:
        out[0] = c"0"
        return out + 1
    if not 1e-7 <= size < 10:
        return _write_rare_number(out, value)
    cdef int places = 6 + (size < 1) + (size < 0.1) + (size < 0.01)
    while size * POWERS[places] < 1e6:
        places += 1
    # Seven significant digits often suffice, and nine always do.
    cdef bint seven = <float>(<long long>(size * POWERS[places] + 0.5) / POWERS[places]) == size
    cdef bint eight = <float>(<long long>(size * POWERS[places + 1] + 0.5) / POWERS[places + 1]) == size
    places += (not seven) + (not (seven | eight))
    cdef uint64_t digits = <uint64_t>(<long long>(size * POWERS[places] + 0.5) * <long long>POWERS[15 - places])
    cdef uint64_t high = _eight_digits(digits // 100000000) | 0x3030303030303030ULL
    cdef uint64_t low = _eight_digits(digits % 100000000) | 0x3030303030303030ULL
    out[0] = c"-"
    out += value < 0
    memcpy(out + 1, &high, 8)
    memcpy(out + 9, &low, 8)
    out[0], out[1] = <char>high, c"."
    out += 2 + places
    while out[-1] == c"0":
        out -= 1
    return out - (out[-1] == c".")


cdef char* _write_rare_number(char* out, float value) noexcept with gil:
    # C's formatting would follow the locale, and might write a decimal comma.
    cdef bytes text = b"%.9g" % value
    memcpy(out, <const char*>text, len(text))
    return out + len(text)

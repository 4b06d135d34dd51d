"""Write n-grams as lines of text: ARPA's entries, or an n-gram and its count."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport AHEAD, NO_WORD, Scratch, address, count_t, node_t, prefetch, reserve, word_t
from .._runtime.digits cimport write_digits
from .._stores.trie cimport Level, Node, Trie, node_at

from functools import partial

from .._text.vocabulary import join_spellings

cdef enum:
    NUMBER_BYTES = 32
    SHORT_WORD = 16  # bytes that are copied whatever a word's length

cdef double POWERS[23]
POWERS[:] = [10.0 ** exponent for exponent in list(range(23))]


def stream_lines(trie, spellings, choose, tasks, workers):
    """For each task, the lines of the nodes that `choose(*task)` gives. They last until the next task's are drawn.

    `choose` gives a depth, nodes and their counts; or None for the counts, to have ARPA's entries.
    """
    text, offsets = join_spellings([spelling.encode("utf-8", "surrogateescape") for spelling in spellings])
    idle = []
    # Cython would put a nested function in a cycle with this generator's variables, and so keep the model's memory.
    for writer, lines in workers.stream(partial(_format_task, trie, text, offsets, choose, idle), tasks):
        yield lines
        idle.append(writer)


def _format_task(trie, text, offsets, choose, idle, task):
    try:
        writer = idle.pop()
    except IndexError:
        writer = LineWriter(trie, text, offsets)
    return writer, writer.format(*choose(*task))


@cython.final
@cython.internal
cdef class LineWriter:
    """Formats lines for one thread. Word i is written as `text[offsets[i]:offsets[i + 1]]`."""

    cdef Trie trie
    cdef object text, offsets
    cdef Scratch lines, numbers

    def __cinit__(self, Trie trie not None, text, offsets):
        if len(offsets) != trie.size(0) + 1 or len(text) < int(offsets[-1]) + 16:
            raise ValueError("the spellings do not match the model")
        self.trie, self.text, self.offsets = trie, text, offsets
        self.lines, self.numbers = Scratch(), Scratch()

    def format(self, int depth, nodes, counts):
        """The lines of some nodes, valid until the next call."""
        rows = self.trie.rows(depth, nodes)
        cdef size_t i, column, size = 0, length, count = len(nodes), width = depth + 1
        cdef const node_t* chosen = <const node_t*>address(nodes, count * sizeof(node_t))
        cdef const word_t* words = <const word_t*>address(rows, 0)
        cdef const uint8_t* text = <const uint8_t*>address(self.text, 0)
        cdef const uint32_t* starts = <const uint32_t*>address(self.offsets, 0)
        cdef Level level = self.trie.levels[depth]
        cdef bint is_arpa = counts is None, has_backoff = is_arpa and depth + 1 < self.trie.order
        cdef const count_t* totals = <const count_t*>(NULL if is_arpa else address(counts, count * sizeof(count_t)))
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
                if is_arpa:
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
                if is_arpa:
                    out = _put_number(out, numbers + 2 * i)
                    out[0] = c"\t"
                    out += 1
                for column in range(width):
                    word = words[i * width + column]
                    length = starts[word + 1] - starts[word]
                    memcpy(out, text + starts[word], SHORT_WORD)
                    if length > SHORT_WORD:
                        size = out - <char*>self.lines.data
                        out = <char*>reserve(self.lines, size + length + (count - i) * short_line) + size
                        memcpy(out, text + starts[word], length)
                    out[length] = c" "
                    out += length + 1
                if has_backoff or not is_arpa:
                    out[-1] = c"\t"
                    out = (_put_number(out, numbers + 2 * i + 1) if is_arpa else write_digits(out, totals[i], 1)) + 1
                out[-1] = c"\n"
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

"""Write the entries of an ARPA file."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..base cimport AHEAD, NO_WORD, Scratch, address, node_t, prefetch, reserve, word_t
from ..stores.trie cimport Level, Node, Trie, node_at

cdef enum:
    NUMBER_BYTES = 32

cdef double POWERS[23]
POWERS[:] = [10.0 ** exponent for exponent in list(range(23))]


@cython.final
cdef class LineWriter:
    """Working memory for one thread. `text` and `offsets` spell the words, as a vocabulary does."""

    cdef Trie trie
    cdef object text, offsets
    cdef Scratch lines

    def __cinit__(self, Trie trie not None, text, offsets):
        if len(offsets) != trie.size(0) + 1 or len(text) < int(offsets[-1]) + 16:
            raise ValueError("the spellings do not match the model")
        self.trie, self.text, self.offsets = trie, text, offsets
        self.lines = Scratch()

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
        reserve(self.lines, 0)
        with nogil:
            for i in range(count):
                prefetch(starts + words[min(i + AHEAD, count - 1) * width + depth])
                node = node_at(&level, chosen[i])
                length = 2 * NUMBER_BYTES
                for column in range(width):
                    word = words[i * width + column]
                    if word == NO_WORD:
                        with gil:
                            raise ValueError("a hole is no n-gram")
                    length += starts[word + 1] - starts[word] + 1
                out = _write_number(<char*>reserve(self.lines, size + length) + size, node.logprob)
                for column in range(width):
                    word = words[i * width + column]
                    length = starts[word + 1] - starts[word]
                    out[0] = c" " if column else c"\t"
                    memcpy(out + 1, text + starts[word], 16)
                    if length > 16:
                        memcpy(out + 1, text + starts[word], length)
                    out += length + 1
                if has_backoff:
                    out[0] = c"\t"
                    out = _write_number(out + 1, node.backoff)
                out[0] = c"\n"
                size = out + 1 - <char*>self.lines.data
        return memoryview(self.lines.owner)[:size]


cdef inline uint64_t _eight_digits(uint64_t number) noexcept nogil:
    """The digits of a number below 10**8, a byte each, the first lowest."""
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

"""Write the lines of `ngramc score`. Python's formatting would take half as long as the scoring."""

from libc.math cimport NAN, fabs, isfinite
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .._core.base cimport Scratch, address, from_log, reserve

cdef enum:
    LINE_BYTES = 192  # four numbers, and their names
    PLACES = 6


def score_lines(scores, bint has_perplexity, bint as_json):
    """For each sentence of a TokenScores: its log probability, perplexity, tokens and unknown tokens."""
    cdef Py_ssize_t sentence, sentences = len(scores.offsets) - 1
    cdef const int64_t* offsets = <const int64_t*>address(scores.offsets, (sentences + 1) * sizeof(int64_t))
    cdef const double* logprobs = <const double*>address(scores.logprob, offsets[sentences] * sizeof(double))
    cdef const uint8_t* is_oov = <const uint8_t*>address(scores.oov, offsets[sentences])
    cdef Scratch lines = Scratch()
    cdef char* start = <char*>reserve(lines, sentences * LINE_BYTES)
    cdef char* out = start
    cdef int64_t i, tokens, oov
    cdef double total
    with nogil:
        for sentence in range(sentences):
            total, oov, tokens = 0, 0, offsets[sentence + 1] - offsets[sentence]
            for i in range(offsets[sentence], offsets[sentence + 1]):
                total += logprobs[i]
                oov += is_oov[i]
            out = _write_text(out, b'{"logprob": ') if as_json else out
            out = _write_number(out, total, as_json)
            out = _write_label(out, b', "perplexity": ', as_json)
            out = _write_number(out, from_log(-total / tokens) if has_perplexity and tokens else NAN, as_json)
            out = _write_digits(_write_label(out, b', "tokens": ', as_json), tokens, 1)
            out = _write_digits(_write_label(out, b', "oov": ', as_json), oov, 1)
            out = _write_text(out, b"}") if as_json else out
            out = _write_text(out, b"\n")
    return start[:out - start]


cdef inline char* _write_text(char* out, const char* text) noexcept nogil:
    while text[0]:
        out[0] = text[0]
        out += 1
        text += 1
    return out


cdef inline char* _write_label(char* out, const char* label, bint as_json) noexcept nogil:
    return _write_text(out, label) if as_json else _write_text(out, b"\t")


cdef inline char* _write_digits(char* out, uint64_t number, int least) noexcept nogil:
    cdef char digits[40]
    cdef int count = 0
    while number or count < least:
        count += 1
        digits[20 - count] = c"0" + number % 10
        number //= 10
    memcpy(out, digits + 20 - count, 20)
    return out + count


cdef inline char* _write_number(char* out, double value, bint as_json) except NULL nogil:
    if as_json and not isfinite(value):
        return _write_text(out, b"null")
    if value != value:
        return _write_text(out, b"nan")
    if fabs(value) >= 1e12:
        return _write_huge_number(out, value)
    cdef uint64_t millionths = <uint64_t>(fabs(value) * 1e6 + 0.5)
    out[0] = c"-"
    out = _write_digits(out + (value < 0), millionths // 1000000, 1)
    out[0] = c"."
    return _write_digits(out + 1, millionths % 1000000, PLACES)


cdef char* _write_huge_number(char* out, double value) except NULL with gil:
    cdef bytes text = b"%.9g" % value
    return _write_text(out, text)

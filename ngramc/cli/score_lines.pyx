"""Score a text's lines and write the results, with no Python object for each line."""

from libc.math cimport NAN, fabs, isfinite
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from .._core.base cimport Scratch, address, from_log, reserve, word_t, writable_address
from .._core.text.block cimport Block
from .._core.scoring.scorer cimport Desk, Scorer

import numpy as np

cdef enum:
    LINE_BYTES = 192  # four numbers, and their names
    PLACES = 6


def line_totals(Scorer model not None, str text not None, int framing):
    """Each line's log10 probability, scored tokens and unknown tokens. Lines end in LF."""
    cdef Block block = Block(model._rules, model._lexicon)
    block.add_lines(text)
    cdef Desk desk = model.take_desk()
    with nogil:
        desk.score(model._store, block, framing)
    cdef Py_ssize_t i, line, lines = desk.encoder.sentence_count
    totals = np.empty(lines, np.float64), np.empty(lines, np.int64), np.empty(lines, np.int64)
    cdef double* logprobs = <double*>writable_address(totals[0], 0)
    cdef int64_t* tokens = <int64_t*>writable_address(totals[1], 0)
    cdef int64_t* oovs = <int64_t*>writable_address(totals[2], 0)
    cdef const Py_ssize_t* starts = desk.encoder.starts
    cdef const word_t* words = desk.encoder.words
    cdef word_t unk = model._lexicon.unk
    cdef int64_t oov
    with nogil:
        for line in range(lines):
            oov = 0
            for i in range(starts[line] + 1, starts[line + 1]):
                oov += words[i] == unk
            logprobs[line], tokens[line], oovs[line] = desk.total(line), starts[line + 1] - starts[line] - 1, oov
    model.return_desk(desk)
    return totals


def format_totals(totals, bint has_perplexity, bint as_json):
    """The lines of `ngramc score`, from what `line_totals` returned."""
    cdef Py_ssize_t line, count = len(totals[0])
    cdef const double* logprobs = <const double*>address(totals[0], count * sizeof(double))
    cdef const int64_t* tokens = <const int64_t*>address(totals[1], count * sizeof(int64_t))
    cdef const int64_t* oovs = <const int64_t*>address(totals[2], count * sizeof(int64_t))
    cdef Scratch text = Scratch()
    cdef char* start = <char*>reserve(text, count * LINE_BYTES)
    cdef char* out = start
    cdef double perplexity
    with nogil:
        for line in range(count):
            perplexity = from_log(-logprobs[line] / tokens[line]) if has_perplexity and tokens[line] else NAN
            out = _write_text(out, b'{"logprob": ') if as_json else out
            out = _write_number(out, logprobs[line], as_json)
            out = _write_number(_write_label(out, b', "perplexity": ', as_json), perplexity, as_json)
            out = _write_digits(_write_label(out, b', "tokens": ', as_json), tokens[line], 1)
            out = _write_digits(_write_label(out, b', "oov": ', as_json), oovs[line], 1)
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

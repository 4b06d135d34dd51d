"""Score, report and select the lines of a text, with no Python object for each line."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport NAN, fabs, isfinite
from libc.stdint cimport int64_t, uint64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

from .._runtime.base cimport Scratch, address, from_log, reserve, word_t, writable_address
from .._runtime.digits cimport write_digits
from .._scoring.scorer cimport Scorer, ScratchBuffers
from .._text.block cimport Block
from .._text.vocabulary cimport Span

from json.encoder import encode_basestring_ascii

import numpy as np

from .terminal import field

cdef enum:
    LINE_BYTES = 192  # four numbers, and their names
    PLACES = 6


def line_totals(Scorer model not None, text, int framing):
    """Each line's log10 probability, scored tokens and unknown tokens. `text` is lines that end in LF, or a list."""
    cdef Block block = Block(model._rules, model._vocabulary)
    if isinstance(text, str):
        block.add_lines(text)
    else:
        for sentence in text:
            block.add(sentence)
    cdef ScratchBuffers buffers = model.take_buffers()
    with nogil:
        buffers.score(model._store, block, framing)
    cdef Py_ssize_t i, line, lines = buffers.encoder.sentence_count
    totals = np.empty(lines, np.float64), np.empty(lines, np.int64), np.empty(lines, np.int64)
    cdef double* logprobs = <double*>writable_address(totals[0], 0)
    cdef int64_t* tokens = <int64_t*>writable_address(totals[1], 0)
    cdef int64_t* oovs = <int64_t*>writable_address(totals[2], 0)
    cdef const Py_ssize_t* starts = buffers.encoder.starts
    cdef const word_t* words = buffers.encoder.words
    cdef word_t unk = model._vocabulary.unk
    cdef int64_t oov
    with nogil:
        for line in range(lines):
            oov = 0
            for i in range(starts[line] + 1, starts[line + 1]):
                oov += words[i] == unk
            logprobs[line], tokens[line], oovs[line] = buffers.total(line), starts[line + 1] - starts[line] - 1, oov
    model.return_buffers(buffers)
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
            out = write_digits(_write_label(out, b', "tokens": ', as_json), tokens[line], 1)
            out = write_digits(_write_label(out, b', "oov": ', as_json), oovs[line], 1)
            out = _write_text(out, b"}") if as_json else out
            out = _write_text(out, b"\n")
    return start[:out - start]


def with_tokens(Scorer model not None, bytes totals, records, int framing, bint as_json):
    """The lines of `format_totals`, each with the tokens of its record, which is a list of sentences."""
    cdef Scratch text = Scratch()
    cdef size_t size = 0
    cdef Py_ssize_t i, first, given
    cdef bint is_first
    cdef ScratchBuffers buffers
    cdef const Span* span
    cdef const char* token
    cdef size_t length
    cdef bytes total, spelling
    cdef char* out
    for total, sentences in zip(totals.splitlines(), records, strict=True):
        out = _write_text(<char*>reserve(text, size + len(total) + LINE_BYTES) + size, total)
        out = _write_text(out - 1, b', "token_scores": [') if as_json else out
        size, is_first = out - <char*>text.data, True
        for sentence in sentences:
            buffers = model.score_one(sentence, framing)
            given = buffers.encoder.last_given(buffers.block, &first)
            for i in range(1, buffers.encoder.word_count):
                token, length = b"</s>", 4
                if first + i <= given:
                    span = <const Span*>buffers.encoder.spans.data + first + i - 1
                    token, length = <const char*>buffers.encoder.text.data + span.start, span.end - span.start
                if _may_need_escapes(<const uint8_t*>token, length, as_json):
                    spelling = _escaped(PyUnicode_DecodeUTF8(token, length, "surrogateescape"), as_json)
                    token, length = spelling, len(spelling)
                out = <char*>reserve(text, size + length + LINE_BYTES) + size
                out = _write_text(out, b", ") if as_json and not is_first else out
                out = _write_label(out, b'{"token": "', as_json)
                memcpy(out, token, length)
                out = _write_label(out + length, b'", "logprob": ', as_json)
                out = _write_number(out, buffers.logprobs[i], as_json)
                out = write_digits(_write_label(out, b', "length": ', as_json), buffers.lengths[i], 1)
                if as_json and buffers.encoder.words[i] == model._vocabulary.unk:
                    out = _write_text(out, b', "oov": true}')
                elif as_json:
                    out = _write_text(out, b', "oov": false}')
                size, is_first = out - <char*>text.data, False
            model.return_buffers(buffers)
        out = _write_text(out, b"]}") if as_json else out
        size = _write_text(out, b"\n") - <char*>text.data
    return PyBytes_FromStringAndSize(<char*>text.data, size)


cdef inline bint _may_need_escapes(const uint8_t* token, size_t length, bint as_json) noexcept:
    cdef uint8_t highest = 126 if as_json else 255
    cdef bint found = False
    cdef size_t i
    for i in range(length):
        found |= (token[i] < 32) | (token[i] > highest) | as_json & ((token[i] == c'"') | (token[i] == c"\\"))
    return found


cdef bytes _escaped(str token, bint as_json):
    if as_json:
        return (<str>encode_basestring_ascii(token))[1:-1].encode("ascii")
    return field(token).encode("utf-8", "surrogateescape")


cdef inline char* _write_text(char* out, const char* text) noexcept nogil:
    while text[0]:
        out[0] = text[0]
        out += 1
        text += 1
    return out


cdef inline char* _write_label(char* out, const char* label, bint as_json) noexcept nogil:
    return _write_text(out, label) if as_json else _write_text(out, b"\t")


cdef inline char* _write_number(char* out, double value, bint as_json) except NULL nogil:
    if as_json and not isfinite(value):
        return _write_text(out, b"null")
    if value != value:
        return _write_text(out, b"nan")
    if fabs(value) >= 1e12:
        return _write_huge_number(out, value)
    cdef uint64_t millionths = <uint64_t>(fabs(value) * 1e6 + 0.5)
    out[0] = c"-"
    out = write_digits(out + (value < 0), millionths // 1000000, 1)
    out[0] = c"."
    return write_digits(out + 1, millionths % 1000000, PLACES)


cdef char* _write_huge_number(char* out, double value) except NULL with gil:
    cdef bytes text = b"%.9g" % value
    return _write_text(out, text)


def line_starts(bytes data not None, Py_ssize_t count, bytes lf not None, bytes cr not None):
    """0, and the offset after each of the first `count` line ends. `lf` and `cr` are in the data's encoding."""
    offsets = np.zeros(count + 1, np.intp)
    cdef Py_ssize_t* starts = <Py_ssize_t*>writable_address(offsets, sizeof(Py_ssize_t))
    cdef const char* text = data
    cdef Py_ssize_t width = len(lf), size = len(data), found = 0, start = 0, next_lf = -1, next_cr = -1
    while found < count:
        if next_lf < start:
            next_lf = _find(text, start, size, lf, width)
        if next_cr < start:
            next_cr = _find(text, start, size, cr, width)
        if next_lf == next_cr:  # neither is left
            break
        start = width + (next_cr if next_cr + width < next_lf or next_lf == size else next_lf)
        found += 1
        starts[found] = start
    return offsets[:found + 1]


cdef inline Py_ssize_t _find(
    const char* text, Py_ssize_t start, Py_ssize_t size, const char* unit, Py_ssize_t width
) noexcept nogil:
    """The offset of the next `unit`, which is `width` bytes long, or `size`."""
    cdef const char* match
    if width == 1:
        match = <const char*>memchr(text + start, unit[0], size - start)
        return match - text if match else size
    while start + width <= size:
        if memcmp(text + start, unit, width) == 0:
            return start
        start += width
    return size


def chosen_lines(bytes data not None, starts, keep):
    """The lines for which `keep` is true. `starts` has one more entry, which ends the last line."""
    cdef Py_ssize_t line, size = 0, count = len(keep)
    cdef const Py_ssize_t* edges = <const Py_ssize_t*>address(starts, (count + 1) * sizeof(Py_ssize_t))
    cdef const uint8_t* wanted = <const uint8_t*>address(keep, count)
    for line in range(count):
        if not 0 <= edges[line] <= edges[line + 1] <= len(data):
            raise ValueError("the lines do not lie in the data")
        size += (wanted[line] != 0) * (edges[line + 1] - edges[line])
    cdef bytes chosen = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = chosen
    for line in range(count):
        if wanted[line]:
            memcpy(out, <const char*>data + edges[line], edges[line + 1] - edges[line])
            out += edges[line + 1] - edges[line]
    return chosen

"""Read a file of n-gram counts. Its first lines show the layout, and one regular expression then takes every row."""

import re
import reprlib
from collections.abc import Iterator
from itertools import compress
from operator import methodcaller

import numpy as np

from .._runtime.errors import Message, Option
from .._runtime.types import Array
from .._text.files import TextSource, line_chunks, name_of
from .table_layouts import BY_YEAR_CELLS, BY_YEAR_ROWS, SPACED, Columns, Layout, layout_of

# Opens a table whose tokens may be spaces or hold them, as a character model's do.
ESCAPED_HEADER = "# ngramc counts, with tokens percent-encoded\n"

_SAMPLE_LINES = 500
_NOT_BLANK = r"[^\s,;]"  # a spreadsheet saves an empty row as its delimiters
# Google Books lists each n-gram again with parts of speech, as in owl_NOUN and _NOUN_.
_TAG = re.compile(r"_(?:NOUN|VERB|ADJ|ADV|PRON|DET|ADP|NUM|CONJ|PRT|ROOT|X|\.)_?(?: |$)")


def table_pieces(
    source: TextSource, columns: Columns | None, of_characters: bool, encoding: str
) -> Iterator[tuple[list[str], Array, bool]]:
    """Some n-grams at a time, their counts, and whether their tokens are percent-encoded."""
    name, layout, is_escaped = name_of(source), None, False
    for line, text in _with_full_start(line_chunks(source, encoding)):
        if layout is None and text.startswith(ESCAPED_HEADER):
            line, text, is_escaped, of_characters = line + 1, text.removeprefix(ESCAPED_HEADER), True, False
        if layout is None:
            line, text = _without(r"\s*[0-9]+ *\n(?=\s*\S)", line, text)  # the number of rows, as tongrams has it
            lines = [each for each in text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if re.search(_NOT_BLANK, each)]
            if not lines:
                continue
            layout = layout_of(lines, columns, of_characters, name)
            if layout.has_header:
                line, text = _without(r"\s*.*", line, text)
        cells, width = layout.row.split(text), layout.row.groups + 1
        if re.search(_NOT_BLANK, "".join(cells[::width])):
            _refuse_bad_row(text, layout, name, line)
        if len(cells) > 1:
            *words, numbers = (cells[group::width] for group in layout.groups)
            words = list(map(_unquoted, words)) if layout.has_quotes else words
            separator = "" if of_characters else " "
            ngrams = words[0] if len(words) == 1 else list(map(separator.join, zip(*words, strict=True)))
            counts = _sums_over_years(numbers) if layout is BY_YEAR_CELLS else _whole_numbers(numbers, name)
            if layout in (BY_YEAR_ROWS, BY_YEAR_CELLS):
                counts[np.fromiter(map(bool, map(_TAG.search, ngrams)), np.bool_)] = 0
            if not counts.all():
                ngrams, counts = list(compress(ngrams, counts.tolist())), counts[counts > 0]
            yield ngrams, counts, is_escaped


def _with_full_start(chunks: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The same lines, with enough of them in the first chunk to show the layout."""
    start = ""
    for line, text in chunks:
        start += text
        if line + text.count("\n") > _SAMPLE_LINES:
            break
    yield 1, start
    yield from chunks


def _refuse_bad_row(text: str, layout: Layout, name: str, first_line: int) -> None:
    for line, row in enumerate(text.split("\n"), first_line):
        if re.search(_NOT_BLANK, row) and not layout.row.match(row):
            cause = f"{name}, line {line}: expected {layout.expected}, not {reprlib.repr(row)}"
            if_header = Message("; if that is a header, pass its names as ", Option("columns="))
            raise ValueError(Message(cause, if_header if line == 1 and layout not in SPACED else ""))


def _without(start: str, line: int, text: str) -> tuple[int, str]:
    match = re.match(start, text)
    return (line + match[0].count("\n"), text[match.end() :]) if match else (line, text)


def _unquoted(cells: list[str]) -> list[str]:
    text = "\n".join(cells)
    return re.sub(r'(?m)^ *"(.*)" *$', r"\1", text).replace('""', '"').split("\n") if '"' in text else cells


def _whole_numbers(numbers: list[str], name: str) -> Array:
    text = " ".join(numbers)
    if not any(character in text for character in ".eE"):
        return np.fromstring(text, np.uint64, sep=" ")
    values = np.fromstring(text, np.float64, sep=" ")
    if (fractions := values[values % 1 > 0]).size:
        raise ValueError(f"{name} has a count of {fractions[0]}; counts are whole numbers")
    return values.astype(np.uint64)


def _sums_over_years(cells: list[str]) -> Array:
    counts = np.fromstring("".join(cells).replace(",", " "), np.uint64, sep=" ")[1::3]
    years = np.fromiter(map(methodcaller("count", "\t"), cells), np.intp)
    return np.add.reduceat(counts, np.cumsum(years) - years)

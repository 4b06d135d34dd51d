"""Find the layout of a table of counts from its first lines. Most of them decide, so a bad line is reported as one."""

import csv
import re
import reprlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._runtime.errors import Message, Option

Columns = Sequence[int | str]  # those of the n-gram, and then that of the count

# 12, 12.0 or 1.2e+01; but not 12.000, which may mean twelve thousand.
_NUMBER = r"[0-9]{1,19}(?:\.(?!000\b)0*)?|[0-9](?:\.[0-9]+)?[eE]\+?(?:0?[0-9]|1[0-8])"
_WORDS = r" *[^ \t\n][^\t\n]*"
_COUNT_NAME = re.compile(r"(?i)(\w+[_ ])?(counts?|cnt|freq|frequency|occurrences|total)|n")


@dataclass(frozen=True)
class Layout:
    pattern: str  # of a row
    expected: str  # the same, for messages
    groups: tuple[int, ...] = (1, 2)  # as `Columns`
    has_header: bool = False
    has_quotes: bool = False

    @property
    def row(self) -> re.Pattern[str]:
        return re.compile(rf"^\ufeff?(?:{self.pattern})[^\S\n]*$", re.MULTILINE)

    def matches(self, lines: Sequence[str]) -> int:
        return sum(map(bool, map(self.row.match, lines)))


SPACED = (
    Layout(rf"({_WORDS}) ({_NUMBER})", "an n-gram and a whole number"),
    Layout(rf" *({_NUMBER}) ({_WORDS})", "a whole number and an n-gram", (2, 1)),
)
_CHARACTERS = Layout(rf"(.+)\t *({_NUMBER})", "an n-gram, a tab and a whole number")
# Google Books gives an n-gram's count for each year: in a row, or from its 2020 edition in a cell.
BY_YEAR_ROWS = Layout(
    rf"({_WORDS})\t(?:1[4-9]|20)[0-9][0-9]\t([0-9]{{1,19}})(?:\t[0-9]+){{1,2}}", "an n-gram, a year and counts"
)
BY_YEAR_CELLS = Layout(
    rf"({_WORDS})((?:\t[0-9]{{4}},[0-9]{{1,15}},[0-9]+)+)", "an n-gram, and a cell of counts for each year"
)


def layout_of(lines: list[str], columns: Columns | None, of_characters: bool, name: str) -> Layout:
    def most(count: int) -> bool:
        return 2 * count >= len(lines)

    if most(sum("\t" in line.strip(" " if of_characters else None) for line in lines)):
        known = (BY_YEAR_ROWS, BY_YEAR_CELLS, _CHARACTERS) if of_characters else (BY_YEAR_ROWS, BY_YEAR_CELLS)
        for layout in known if columns is None else ():
            if layout.matches(lines[:1]) and most(layout.matches(lines)):
                return layout
        return _delimited([line.rstrip().split("\t") for line in lines], "\t", columns, of_characters, name)
    for delimiter in ",;":
        rows = [next(csv.reader([line[:10_000].rstrip(delimiter)], delimiter=delimiter)) for line in lines]
        fitting = sum(len(row) > 1 and any(map(_is_number, row)) for row in rows)
        if fitting and fitting >= max(layout.matches(lines) for layout in SPACED):
            return _delimited(rows, delimiter, columns, of_characters, name)
    return _spaced(lines, columns, name)


def _spaced(lines: list[str], columns: Columns | None, name: str) -> Layout:
    """Spaces also separate the words, so the count is first or last."""
    last, first = SPACED
    if columns is None and 0 < last.matches(lines) == first.matches(lines):
        remedy = Message("pass ", Option("columns="), "(0, 1) if the count is last, or (1, 0) if it is first")
        raise ValueError(Message(f"{name} has a number at both ends of its lines; ", remedy))
    if columns is not None and tuple(columns) not in ((0, 1), (1, 0)):
        raise ValueError(Message(f"{name} has no tabs or commas, so ", Option("columns="), " is (0, 1) or (1, 0)"))
    layout = (
        max(last, first, key=lambda each: each.matches(lines)) if columns is None else (first, last)[int(columns[-1])]
    )
    has_header = layout.matches(lines) > 0 and not any(map(str.isdigit, lines[0])) and _names_a_count(lines[0].split())
    return replace(layout, has_header=has_header)


def _delimited(
    rows: list[list[str]], delimiter: str, columns: Columns | None, of_characters: bool, name: str
) -> Layout:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    first = [cell.strip().strip('"') for cell in rows[0]]
    # A first row that merely lacks its count is a bad row. A data frame's index has no name.
    is_named = _names_a_count(first) or any(column in first for column in columns or ())
    has_header = len(rows) > 1 and ((is_named and not any(map(_is_number, first))) or rows[0][0] == "")
    header = first if has_header else []
    body = [row for row in rows[has_header:] if len(row) == width]
    chosen = _chosen(columns, header, width, name) if columns is not None else _evident(header, body, width)
    if chosen is None:
        example = reprlib.repr((body or rows)[0])
        cause = f"{name} has rows such as {example}, whose columns are ambiguous; pass "
        which = " with the names or positions of the n-gram's and then the count's, as in (0, 2)"
        raise ValueError(Message(cause, Option("columns="), which))

    # Between tabs a quotation mark is as a rule a token, unless the table comes from a data frame.
    has_quotes = delimiter != "\t" or has_header or all(re.fullmatch(r'"[^" ].*"', row[chosen[0]]) for row in body)
    quoted = r' *"(?:[^"\n]|"")+" *|' if has_quotes else ""
    plain = rf"[^{delimiter}\n]+" if of_characters else rf" *[^ {delimiter}\n][^{delimiter}\n]*"
    cells = [rf"(?:{quoted}[^{delimiter}\n]*)"] * width
    for column in chosen[:-1]:
        cells[column] = f"({quoted}{plain})"
    cells[chosen[-1]] = rf' *"?({_NUMBER})"? *'
    expected = f"{width} columns, with a whole number in column {chosen[-1]} (from 0)"
    if (delimiter, width, chosen) == ("\t", 2, [0, 1]):
        expected = "an n-gram, a tab and a whole number"
    groups = tuple(sorted(chosen).index(column) + 1 for column in chosen)
    return Layout(f"{delimiter.join(cells)}{delimiter}*", expected, groups, has_header, has_quotes)


def _chosen(columns: Columns, header: list[str], width: int, name: str) -> list[int]:
    known: dict[int | str, int] = {index: index % width for index in range(-width, width)}
    known |= {cell: index for index, cell in enumerate(header[:width])}
    chosen = [known[column] for column in columns if column in known]
    if len(set(chosen)) != len(columns):
        available = ", ".join(map(repr, header or range(width)))
        raise ValueError(Message(Option("columns="), f"{columns!r} does not fit {name}, whose columns are {available}"))
    return chosen


def _evident(header: list[str], body: list[list[str]], width: int) -> list[int] | None:
    """The columns, if only one reading makes sense."""
    numbers = [sum(_is_number(row[column]) for row in body) for column in range(width)]
    names = [cell.lower() for cell in header[:width]]
    named = [column for column, cell in enumerate(names) if _COUNT_NAME.fullmatch(cell) and numbers[column]]
    if width == 2:
        return [1, 0] if named == [0] or numbers[0] > numbers[1] else [0, 1]
    numeric = [column for column in range(width) if 2 * numbers[column] > len(body)]
    words = [column for column in range(width) if column not in numeric]
    counts = [column for column in named if names[column] != "n"] or named or numeric
    is_one_series = len(names) == width and len({names[column].rstrip("0123456789") for column in words}) == 1
    return [*words, *counts] if len(counts) == 1 and (len(words) == 1 or is_one_series) else None


def _names_a_count(cells: Sequence[str]) -> bool:
    return any(map(_COUNT_NAME.fullmatch, cells))


def _is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell.strip(' "')) is not None

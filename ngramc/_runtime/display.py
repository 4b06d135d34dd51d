"""Tables and lines in which users' text stays text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Controls, marks that reorder a line, and surrogates, which stand for undecodable bytes.
UNSAFE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"


def visible(text: str) -> str:
    """One line, with an escape for each character that a terminal would act on."""
    return text if text.isprintable() else re.sub(f"[\t\n{UNSAFE}]", escape, text)


def escape(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def table(rows: Iterable[Sequence[str]], alignments: str, indent: str = "") -> str:
    """Columns, each aligned by its character of `alignments`: < or >."""
    cells = [list(map(visible, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, alignment: str) -> str:
        padding = " " * (width - _width(cell))
        return cell + padding if alignment == "<" else padding + cell

    return "\n".join(indent + "  ".join(map(padded, row, widths, alignments)).rstrip() for row in cells)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text if not unicodedata.combining(each))

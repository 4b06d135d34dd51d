"""Write to standard output and standard error. On a terminal, users' text stays text."""

import io
import json
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

# Controls, marks that reorder a line, and surrogates, which stand for undecodable bytes.
_UNSAFE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_CELL = re.compile(f"[\t\n{_UNSAFE}]")
_SEPARATORS = re.compile("[\t\n\r]")


def prepare_streams() -> None:
    """Programs get UTF-8 and LF in any locale. A terminal gets what it can show."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started this process
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def visible(text: str) -> str:
    """One line, with an escape for each character that a terminal would act on."""
    return _UNSAFE_IN_CELL.sub(_escape, text)


def visible_lines(text: str) -> str:
    return _UNSAFE_IN_TEXT.sub(_escape, text.replace("\r\n", "\n"))


def field(text: str) -> str:
    """Users' text as one field of a line. A program gets all but tabs and line ends unchanged."""
    return visible(text) if sys.stdout.isatty() else _SEPARATORS.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def note(message: str) -> None:
    print(visible(message), file=sys.stderr)


def shows_progress(quiet: bool) -> bool:
    return not quiet and sys.stderr.isatty()


def to_json(value: object) -> str:
    """One line of ASCII. JSON has no infinity and no NaN, so they are null."""
    return json.dumps(_finite(value), allow_nan=False)


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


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

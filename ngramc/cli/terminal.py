"""Write to standard output and standard error. On a terminal, users' text stays text."""

import io
import json
import math
import os
import re
import sys
from typing import TextIO

from .._runtime.display import UNSAFE, escape, visible

if sys.platform == "win32":
    from . import windows

_SEPARATORS = re.compile("[\t\n\r]")


def prepare_streams() -> None:
    """Programs get UTF-8 and LF in any locale. A terminal gets what it can show."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started this process
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        if writes_to_terminal(sys.stdout):
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def writes_to_terminal(stream: TextIO) -> bool:
    if sys.platform == "win32":
        return stream.isatty() and windows.is_console(stream.fileno())
    return stream.isatty()


def visible_lines(text: str) -> str:
    return re.sub(f"[{UNSAFE}]", escape, text.replace("\r\n", "\n"))


def show_lines(data: bytes | memoryview, encoding: str = "utf-8") -> None:
    """Print encoded lines in the terminal's encoding, with escapes for control characters."""
    print(visible_lines(str(data, encoding, "replace")), end="", flush=True)


def field(text: str) -> str:
    """Users' text as one field of a line. A program gets all but tabs and line ends unchanged."""
    return visible(text) if writes_to_terminal(sys.stdout) else _SEPARATORS.sub(escape, text)


def note(message: str) -> None:
    print(visible(message), file=sys.stderr)


def shows_progress(quiet: bool) -> bool:
    return not quiet and writes_to_terminal(sys.stderr)


def to_json(value: object) -> str:
    """One line of ASCII. JSON has no infinity and no NaN, so they are null."""
    return json.dumps(_finite(value), allow_nan=False)


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value

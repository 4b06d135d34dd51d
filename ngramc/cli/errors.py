"""Word the library's errors for someone who types flags, not keywords."""

import os
import re

from .arguments import Parser

_PHRASES = {
    r'model\.smoothed\("([\w-]+)"\)': r"`ngramc convert --smoothing \1`",
    r"; to pass text instead of a path.*": "",
    r", or pass an object from ngramc\.smoothing.*": "",
    r", or list its n-grams with entries\(\)": "",
    r"^smoothed needs": "--smoothing needs",
    r"such as \(0, 1, 1\)": "such as 0 1 1",
}
# A keyword with its value, as in encoding="cp1252", or one that a sentence is about.
_KEYWORD = re.compile(
    r"""(?<![^\s(])(\w+)=(?:"([^"]*)"|([\d.e-]*\d))?(?![\w/])|(?:^|(?<=of ))(\w+)(?= must| takes| has)"""
)


def explain(error: BaseException | str, parser: Parser) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    message = str(error)
    if isinstance(error, MemoryError):
        remedy = "; give a budget, such as -S 2G" if parser.flag("memory") else ""
        message = f"out of memory{f' ({message})' if message else ''}{remedy}"
    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)

    def as_flag(match: re.Match[str]) -> str:
        flag = parser.flag(match[1] or match[4])
        return f"{flag} {match[2] or match[3] or ''}".rstrip() if flag else match[0]

    return _KEYWORD.sub(as_flag, message)

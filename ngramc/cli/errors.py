"""Word the library's errors for someone who types flags, not keywords."""

import os
import re

from .arguments import Parser

_PHRASES = {
    r'model\.smoothed\("([\w-]+)"\)': r"`ngramc convert --smoothing \1`",
    r"; to pass text instead of a path.*": "",
    r", or pass an object from ngramc\.smoothing.*": "",
    r", or list its n-grams with entries\(\)": "",
    r"use Model\.(train|mix)\b": r"use `ngramc \1`",
    r", or an iterator that was used up": "",
    r"train with max_vocab": "train with --max-vocab",
    r" to Model\.load": "",
    r"use score\(\)": "use `ngramc score`",
    r"^smoothed needs": "--smoothing needs",
    r"such as \(0, 1, 1\)": "such as 0 1 1",
}
_KEYWORD = re.compile(
    r"""(?<![^\s(]) (?:
        (?P<given>\w+) = (?: "(?P<text>[^"]*)" | (?P<number>\d+) )? (?![\w/.])  # encoding="cp1252", tokenizer=
      | (?P<compound>[a-z]+_[a-z]+) (?![^\s,;])                                 # max_tokens
      | (?: ^ | (?<=of\ ) ) (?P<subject>\w+) (?=\ must|\ takes|\ has|\ is)      # order must be
    )""",
    re.VERBOSE,
)


def explain(error: BaseException | str, parser: Parser) -> str:
    if isinstance(error, OSError) and error.strerror:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return place + _with_flags(error.strerror, parser)
    if isinstance(error, MemoryError):
        cause = f": {error}" if str(error) else ""
        remedy = "; give a budget, such as -S 2G" if parser.flag("memory") else ""
        return _with_flags(f"out of memory{cause}{remedy}", parser)
    return _with_flags(str(error), parser)


def _with_flags(message: str, parser: Parser) -> str:
    def as_flag(match: re.Match[str]) -> str:
        flag = parser.flag(match["given"] or match["compound"] or match["subject"])
        return f"{flag} {match['text'] or match['number'] or ''}".rstrip() if flag else match[0]

    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)
    return _KEYWORD.sub(as_flag, message)

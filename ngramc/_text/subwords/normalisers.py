"""What the normalisers of CCNet and datatrove do with a character. normaliser.pyx asks once, and keeps the answer.

Both lowercase, drop accents, respell wide punctuation in ASCII, and delete control characters, line ends among them.
CCNet turns each digit into 0, and datatrove each number. CCNet trims spaces first, and datatrove once accents are gone.
"""

import unicodedata
from enum import IntEnum

# Each ASCII spelling, and the characters that take it.
_PUNCTUATION = {
    ",": "，、",
    ".": "。",
    '"': "„”“«»」「《》",
    "'": "´’",
    ":": "∶：",
    "?": "？",
    "!": "！",
    "(": "（",
    ")": "）",
    ";": "；",
    "-": "–━►",
    " - ": "—",
    ". ": "．",
    "~": "～",
    "...": "…",
    "<": "〈",
    ">": "〉",
    "[": "【",
    "]": "】",
    "%": "％",
}
_RESPELLED = str.maketrans(
    {character: spelling for spelling, characters in _PUNCTUATION.items() for character in characters}
    | dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), "")
)
_DECIMAL_POINTS = ".,\u060c\u066b\u2396\u2397\u2398"


class Trait(IntEnum):
    """How a character depends on its neighbours. normaliser.pyx mirrors these values."""

    TRIMMED = 1  # at either end of the text
    DECIMAL_POINT = 2  # between digits, part of their number
    IN_NUMBER = 4  # a run of these is one 0
    SIGMA = 8  # its lower case depends on its place in the word


def describe(character: str, normaliser: str | None) -> tuple[bytes, int]:
    """The UTF-8 that stands for a character, and its traits."""
    if "\ud800" <= character <= "\udfff":  # half of a pair, or a stray byte: the libraries refuse both
        character = "\ufffd"
    if normaliser is None:
        return character.encode(), 0
    by_numbers = normaliser == "datatrove"
    if character.isdecimal():
        return b"0", Trait.IN_NUMBER if by_numbers else 0
    parts = unicodedata.normalize("NFD", character.lower())
    bare = "".join(part for part in parts if unicodedata.category(part) != "Mn")
    traits = (
        Trait.TRIMMED * (character.isspace() or (by_numbers and not bare))
        + Trait.DECIMAL_POINT * (character in _DECIMAL_POINTS)
        + Trait.SIGMA * (character == "Σ")
    )
    return bare.translate(_RESPELLED).encode(), traits

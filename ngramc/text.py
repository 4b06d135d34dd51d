"""Helpers for text, which need no model."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, tee
from typing import IO, Any, TypeVar

from ._runtime.checks import whole_number
from ._runtime.types import FilePath
from ._text.characters import is_unspaced
from ._text.files import line_chunks

Item = TypeVar("Item")

_GUTENBERG_FENCE = re.compile(r"\*\*\* ?(START|END) OF TH(?:E|IS) PROJECT GUTENBERG")
_GUTENBERG_HEADER_LINES = 400


def ngrams(tokens: Iterable[Item], n: int, *, pad: bool = False) -> Iterator[tuple[Item | str, ...]]:
    """Each run of `n` tokens. `pad` puts one <s> before them and one </s> after, as training does."""
    if isinstance(tokens, str):
        raise TypeError("ngrams takes tokens: pass text.split() for words, or list(text) for characters")
    padded: Iterable[Item | str] = chain(["<s>"], tokens, ["</s>"]) if pad else tokens
    copies = tee(padded, whole_number("n", n, 1))
    return zip(*(islice(copy, start, None) for start, copy in enumerate(copies)), strict=False)


def prose(path: FilePath | IO[Any], *, encoding: str = "utf-8", language: str = "en") -> Iterator[str]:
    """The sentences of running text, whose paragraphs may be hard-wrapped and are set off by blank lines.

    Project Gutenberg's header and licence are left out. `language` chooses the abbreviations to know.
    """
    from sentencex import segment  # only prose needs it

    lines = (line for _, text in line_chunks(path, encoding) for line in text.removesuffix("\n").split("\n"))
    for has_text, paragraph in groupby(map(str.strip, _without_gutenberg_wrapper(lines)), bool):
        if has_text:
            for sentence in segment(language, _unwrapped(paragraph)):
                if words := sentence.split():
                    yield " ".join(words)


def _without_gutenberg_wrapper(lines: Iterator[str]) -> Iterator[str]:
    head = list(islice(lines, _GUTENBERG_HEADER_LINES))
    starts = [number for number, line in enumerate(head, 1) if _fence(line) == "START"]
    for line in chain(head[starts[0] :] if starts else head, lines):
        if _fence(line) == "END":
            return
        yield line


def _fence(line: str) -> str | None:
    match = _GUTENBERG_FENCE.match(line)
    return match[1] if match else None


def _unwrapped(lines: Iterable[str]) -> str:
    pieces: list[str] = []
    for line in lines:
        if pieces and not _continues(pieces[-1], line):
            pieces.append(" ")
        pieces.append(line)
    return "".join(pieces)


def _continues(line: str, following: str) -> bool:
    """Whether a line was wrapped where the text has no space."""
    is_hyphenated = line.endswith("-") and line[-2:-1].isalpha() and following[0].isalpha()
    return is_hyphenated or (is_unspaced(line[-1]) and is_unspaced(following[0]))

"""Helpers for text, which need no model."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import IO, Any, TypeVar

from ._runtime.checks import whole_number
from ._runtime.types import FilePath
from ._text.abbreviations import abbreviations_of
from ._text.files import line_chunks
from ._text.layouts import sentences_of

Item = TypeVar("Item")


def ngrams(tokens: Iterable[Item], n: int, *, pad: bool = False) -> Iterator[tuple[Item | str, ...]]:
    """Each run of `n` tokens. `pad` puts one <s> before them and one </s> after, as training does."""
    if isinstance(tokens, str):
        raise TypeError("ngrams takes tokens: pass text.split() for words, or list(text) for characters")
    padded: Iterable[Item | str] = chain(["<s>"], tokens, ["</s>"]) if pad else tokens
    copies = tee(padded, whole_number("n", n, 1))
    return zip(*(islice(copy, start, None) for start, copy in enumerate(copies)), strict=False)


def prose(path: FilePath | IO[Any], *, encoding: str = "utf-8", language: str = "en") -> Iterator[str]:
    """The sentences of running text, whose paragraphs may be hard-wrapped and are set off by blank lines.

    Project Gutenberg's headers and licences are left out. `language` chooses the abbreviations to know.
    """
    return sentences_of((text for _, text in line_chunks(path, encoding)), "prose", abbreviations_of(language))

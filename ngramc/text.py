"""Helpers for text, which need no model."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, tee
from typing import IO, Any, TypeVar

from ._runtime.checks import whole_number
from ._runtime.types import FilePath
from ._text.abbreviations import Abbreviations, abbreviations_of
from ._text.characters import UNSPACED
from ._text.files import line_chunks
from ._text.gutenberg import without_wrappers
from ._text.sentences import split_sentences

Item = TypeVar("Item")

_WIDE = f"{UNSPACED}\u3008-\u301f\uff01-\uff65"
# A line that was wrapped where the text has no space: after a hyphen or a dash, or in Chinese or Japanese.
_CLOSED_BREAK = re.compile(
    rf"\n(?:(?<=[^\W\d]-\n)(?=[^\W\d])|(?<=\w--\n)|(?<=\w—\n)|(?<=[{_WIDE}]\n)(?=[{_WIDE}“”‘’…—])"
    rf"|(?<=[“”‘’…—]\n)(?=[{_WIDE}]))"
)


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
    return _sentences(path, encoding, abbreviations_of(language))


def _sentences(path: FilePath | IO[Any], encoding: str, known: Abbreviations) -> Iterator[str]:
    # Files that were joined keep their byte-order marks.
    chunks = (text.replace("\ufeff", "").removesuffix("\n").split("\n") for _, text in line_chunks(path, encoding))
    for has_text, lines in groupby(without_wrappers(map(str.strip, chain.from_iterable(chunks))), bool):
        if has_text:
            yield from split_sentences(" ".join(_CLOSED_BREAK.sub("", "\n".join(lines)).split()), known)

"""The sentences of a document."""

from itertools import chain

import numpy as np

from .._runtime.types import Array
from .block import TextRules


def follows_a_pipeline(rules: TextRules) -> bool:
    """Whether text is normalised as by CCNet or datatrove. Both delete line ends, so a document is one sentence."""
    return not isinstance(rules.tokenizer, str) and rules.tokenizer.normalize is not None


def sentences_in(documents: list[str], rules: TextRules) -> tuple[list[str], Array]:
    """All the documents' sentences, and the index of each document's first. Each has at least one."""
    # Documents of one line, with or without its end, need no splitting.
    if follows_a_pipeline(rules) or not any(("\n" in text and "\n" in text[:-1]) or "\r" in text for text in documents):
        return documents, np.arange(len(documents))
    lines = list(map(_lines, documents))
    return list(chain.from_iterable(lines)), np.cumsum([0, *map(len, lines[:-1])])


def _lines(document: str) -> list[str]:
    # str.splitlines would also split at form feeds and the like, which end no line of a corpus.
    if "\r" in document:
        document = document.replace("\r\n", "\n").replace("\r", "\n")
    return document.removesuffix("\n").split("\n")

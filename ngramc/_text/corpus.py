"""Cut every form of corpus into blocks."""

import os
import string
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, cast

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import Corpus, FilePath, Sentence
from .block import Block, TextRules, tokens_of
from .files import line_chunks, name_of, piece_sizes
from .vocabulary import Vocabulary, is_id


class EmptyCorpusError(ValueError):
    @classmethod
    def of(cls, name: str | Option) -> "EmptyCorpusError":
        used_up = Wording(", or an iterator that was used up")
        return cls(Message(name, " has no sentences; it is empty or blank", used_up))


def corpus_blocks(
    corpus: Corpus, rules: TextRules, vocabulary: Vocabulary | None = None, encoding: str = "utf-8"
) -> Iterator[Block]:
    """A corpus, for a model's `vocabulary` or else for training."""
    if _is_file(corpus):
        return _file_blocks([corpus], rules, vocabulary, encoding)
    if isinstance(corpus, bytes | Mapping) or not isinstance(corpus, Iterable):
        raise TypeError(
            "a corpus is a path, an open file, or an iterable of sentences or of Paths, "
            f"not {type(corpus).__name__}; for n-gram counts, use Model.from_counts"
        )
    refuse_table(corpus)
    items: Iterator[Any] = iter(corpus)
    names, other = [], []
    for item in items:
        if not _names_a_file(item):
            other.append(item)
            break
        names.append(item)
    if names and not other:
        raise TypeError("these str all name files, but a str among many is a sentence; pass pathlib.Paths")
    items = chain(names, other, items)
    for first in items:
        if isinstance(first, os.PathLike):
            return _file_blocks(chain([first], items), rules, vocabulary, encoding)
        first = first if isinstance(first, str) else tokens_of(first)
        if first.strip(string.whitespace) if isinstance(first, str) else first:
            holds_ids = not isinstance(first, str) and any(map(is_id, first))
            return sentence_blocks(chain([first], items), rules, vocabulary, holds_ids)
    return iter(())


def with_its_files(corpus: Corpus) -> tuple[Corpus, list[FilePath]]:
    """The corpus, to be read in place of the one given, and the names of its files."""
    if _is_file(corpus):
        return corpus, [name_of(cast(Any, corpus))]
    if not isinstance(corpus, Iterator | Collection) or hasattr(corpus, "columns"):
        return corpus, []
    items: Iterator[Any] = iter(corpus)
    first = list(islice(items, 1))
    if first and isinstance(first[0], os.PathLike):
        paths = [*first, *items]
        return paths, [path for path in paths if isinstance(path, os.PathLike)]
    return chain(first, items) if items is corpus else corpus, []


def refuse_table(sentences: object) -> None:
    if hasattr(sentences, "columns"):
        raise TypeError('a table is not a list of sentences; pass its column of text, such as table["text"]')


def sentence_blocks(
    sentences: Iterable[Sentence], rules: TextRules, vocabulary: Vocabulary | None, holds_ids: bool = False
) -> Iterator[Block]:
    remaining, sizes, more = iter(sentences), piece_sizes(), True
    while more:
        block = Block(rules, vocabulary, holds_ids)
        more = block.fill(remaining, next(sizes))
        if block.sentences:
            yield block


def _file_blocks(
    files: Iterable[Any], rules: TextRules, vocabulary: Vocabulary | None, encoding: str
) -> Iterator[Block]:
    for file in files:
        if not _is_file(file):
            raise TypeError(f"a corpus holds either paths or sentences, but {file!r} follows a path")
        for _, text in line_chunks(file, encoding):
            block = Block(rules, vocabulary)
            block.add_lines(text)
            yield block


def _is_file(corpus: object) -> bool:
    return isinstance(corpus, str | os.PathLike) or hasattr(corpus, "read")


def _names_a_file(sentence: object) -> bool:
    return isinstance(sentence, str) and os.path.isfile(sentence)

"""Cut every form of corpus into blocks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, repeat
from typing import Any, cast

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import Corpus, Sentence
from .block import Block, TextRules, tokens_of
from .columns import is_table, without_nulls
from .encoder import AS_CORPUS
from .files import LARGE_PIECE, LONG_LINE, Reader, TextSource, bounded_chunks, name_of, piece_sizes
from .long_lines import Window, pieces_of, windows
from .mistakes import check_format, checked_sentences
from .vocabulary import Vocabulary, is_id


class OwnSentences(Iterable[str]):
    """Sentences that the library reads itself, which need no check for a caller's mistakes."""


class EmptyCorpusError(ValueError):
    @classmethod
    def of(cls, name: str | Option) -> "EmptyCorpusError":
        used_up = Wording(", or an iterator that was used up")
        return cls(Message(name, " has no sentences; it is empty or blank", used_up))


def corpus_blocks(
    corpus: Corpus, rules: TextRules, vocabulary: Vocabulary | None = None, encoding: str = "utf-8"
) -> Iterator[Block]:
    """A corpus, for a model's `vocabulary` or else for training."""
    return cast(Iterator[Block], corpus_parts(corpus, rules, vocabulary, encoding, cut=False))


def corpus_parts(
    corpus: Corpus, rules: TextRules, vocabulary: Vocabulary | None, encoding: str, *, cut: bool = True
) -> Iterator[Block | Window]:
    """As `corpus_blocks`, but with `cut` a very long sentence comes in windows."""
    if is_file(corpus):
        return _file_parts([corpus], rules, vocabulary, encoding, cut)
    if isinstance(corpus, bytes | Mapping) or not isinstance(corpus, Iterable):
        raise TypeError(
            "a corpus is a path, an open file, or an iterable of sentences or of Paths, "
            f"not {type(corpus).__name__}; for n-gram counts, use Model.from_counts"
        )
    refuse_table(corpus)
    items = iter(corpus) if isinstance(corpus, OwnSentences) else checked_sentences(iter(without_nulls(corpus)), rules)
    for row, first in enumerate(items):
        if isinstance(first, os.PathLike | Reader):
            return _file_parts(chain([first], items), rules, vocabulary, encoding, cut)
        if isinstance(first, Iterable) and not isinstance(first, str):
            first = tokens_of(first)
        if isinstance(first, str | tuple) and not (first.strip(" \t\n\r\v\f") if isinstance(first, str) else first):
            continue
        holds_ids = isinstance(first, tuple) and any(map(is_id, first))
        return _sentence_parts(chain([first], items), rules, vocabulary, holds_ids, row, cut)
    return iter(())


def refuse_table(sentences: object) -> None:
    if is_table(sentences):
        raise TypeError('a table is not a list of sentences; pass its column of text, such as table["text"]')


def sentence_blocks(
    sentences: Iterable[Sentence], rules: TextRules, vocabulary: Vocabulary | None, holds_ids: bool = False
) -> Iterator[Block]:
    return cast(Iterator[Block], _sentence_parts(sentences, rules, vocabulary, holds_ids, 0, cut=False))


def _sentence_parts(
    sentences: Iterable[Sentence], rules: TextRules, vocabulary: Vocabulary | None, holds_ids: bool, row: int, cut: bool
) -> Iterator[Block | Window]:
    """`row` is the first sentence's index."""
    remaining, sizes, more = iter(sentences), piece_sizes(), True
    if not isinstance(rules.tokenizer, str):  # each call to a library of subwords starts a thread
        sizes = repeat(LARGE_PIECE)
    while more:
        block, size, long = Block(rules, vocabulary, holds_ids), next(sizes), list[str]()
        more = block.fill(remaining, size, row, long if cut and not block.holds_ids else None)
        row += block.sentences
        if cut and vocabulary is None and not holds_ids and block.weight > size + LONG_LINE:
            # A long list of tokens is not cut. As a window it has a place, for the message about a huge token.
            yield Window(block, 0, 0, None, f"the sentence at index {row - 1}")
        elif block.sentences:
            yield block
        for text in long:
            yield from windows(pieces_of(text), rules, vocabulary, AS_CORPUS, f"the sentence at index {row}")
            row += 1


def _file_parts(
    files: Iterable[Any], rules: TextRules, vocabulary: Vocabulary | None, encoding: str, cut: bool
) -> Iterator[Block | Window]:
    for file in files:
        if not is_file(file):
            raise TypeError(f"a corpus holds either paths or sentences, but {file!r} follows a path")
        for line, text in sentence_chunks(file, encoding):
            if cut and not isinstance(text, str):
                yield from windows(text, rules, vocabulary, AS_CORPUS, f"{name_of(file)}, line {line}")
                continue
            block = Block(rules, vocabulary)
            block.add_lines(text if isinstance(text, str) else "".join(text))
            yield block


def sentence_chunks(file: TextSource, encoding: str) -> Iterator[tuple[int, str | Iterator[str]]]:
    """The `bounded_chunks` of a file that is to hold one sentence a line."""
    chunks = bounded_chunks(file, encoding)
    if not (isinstance(file, Reader) and file.is_text):
        for line, text in islice(chunks, 1):
            if isinstance(text, str):
                check_format(text, name_of(file))
            else:
                start = "".join(islice(text, 2))
                check_format(start, name_of(file))
                text = chain([start], text)
            yield line, text
    yield from chunks


def is_file(corpus: object) -> bool:
    return isinstance(corpus, str | os.PathLike) or hasattr(corpus, "read")

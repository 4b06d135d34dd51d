"""List a model's tokens and n-grams."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from typing import overload

import numpy as np

from .._runtime.checks import whole_number
from .._runtime.errors import COPY_AGAIN, Message
from .._runtime.types import Indices, Token
from .._runtime.watching import Watch
from .._text.vocabulary import UPPER_UNK, Vocabulary
from .contents import Contents
from .counts import LARGE

NGram = tuple[Token, ...]

_PAGE = 1 << 14


class VocabularyView(Sequence[Token]):
    """A model's tokens, with <unk>, <s> and </s> among them."""

    def __init__(self, vocabulary: Vocabulary, watch: Watch | None = None) -> None:
        self._vocabulary, self._watch = vocabulary, watch

    def __len__(self) -> int:
        return self._vocabulary.size

    @overload
    def __getitem__(self, index: int) -> Token: ...
    @overload
    def __getitem__(self, index: slice) -> list[Token]: ...
    def __getitem__(self, index: int | slice) -> Token | list[Token]:
        words = range(len(self))[index]
        return self._vocabulary.token(words) if isinstance(words, int) else list(map(self._vocabulary.token, words))

    def __iter__(self) -> Iterator[Token]:
        for start in range(0, len(self), _PAGE):
            yield from self._vocabulary.tokens(start, start + _PAGE)

    def __contains__(self, token: object) -> bool:
        return self._find(token) is not None

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        word = self._find(value)
        if word is None or word not in range(len(self))[start:stop]:
            raise ValueError(f"{value!r} is not in the vocabulary")
        return word

    def _find(self, token: object) -> int | None:
        word = self._vocabulary.find(token)
        if self._watch is not None:
            self._watch.check_soon()
        return word

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, VocabularyView | list | tuple):
            return NotImplemented
        return len(self) == len(other) and list(self) == list(other)

    def __reduce__(self) -> tuple[type, tuple[list[Token]]]:
        return tuple, (list(self),)

    def __repr__(self) -> str:
        return f"<vocabulary of {len(self):,} tokens>"


def count(contents: Contents, words: list[int], tokens: list[Token]) -> int:
    counts, vocabulary = contents.require_counts("count"), contents.vocabulary
    if not 1 <= len(words) <= len(counts):
        raise ValueError(f"this model counts n-grams of 1 to {len(counts)} tokens, not {len(words)}")
    if vocabulary.unk in words and any(
        word == vocabulary.unk and token not in ("<unk>", UPPER_UNK) for word, token in zip(words, tokens, strict=True)
    ):
        return 0
    return counts[len(words) - 1].at(contents.trie().node_of(words))


def counted_ngrams(contents: Contents, n: int) -> Iterator[tuple[NGram, int]]:
    depth = _depth(contents, n)
    counts, read = contents.require_counts("ngrams")[depth], _ngram_reader(contents, depth)

    def page(nodes: Indices) -> Iterator[tuple[NGram, int]]:
        numbers = counts.take(nodes).tolist()
        return compress(zip(read(nodes), numbers, strict=True), numbers)

    return chain.from_iterable(map(page, _pages(contents, depth)))


def most_common(contents: Contents, n: int, k: int) -> list[tuple[NGram, int]]:
    depth, k = _depth(contents, n), whole_number("k", k, 0)
    counts = contents.require_counts("most_common")[depth]
    # Only nodes at or above the kth count are gathered, which spares sorting the level.
    at_least = np.cumsum([len(counts.large_nodes), *counts.histogram()[:0:-1]])
    lowest = max(LARGE - int(np.searchsorted(at_least, k)), 1)
    ties = np.flatnonzero(counts.small == lowest)
    nodes = np.concatenate([np.flatnonzero(counts.small > lowest), ties if lowest == LARGE else ties[:k]])
    nodes = nodes[np.argsort(~counts.take(nodes), kind="stable")[:k]].astype(np.uint32)
    return list(zip(_ngram_reader(contents, depth)(nodes), counts.take(nodes).tolist(), strict=True))


def entries(contents: Contents, n: int) -> Iterator[tuple[NGram, float, float]]:
    depth, trie = _depth(contents, n), contents.trie()
    read, logprobs = _ngram_reader(contents, depth), trie.logprobs(depth)
    backoffs = trie.backoffs(depth) if n < trie.order else np.broadcast_to(0.0, logprobs.shape)
    return chain.from_iterable(
        zip(read(nodes), logprobs[nodes].tolist(), backoffs[nodes].tolist(), strict=True)
        for nodes in _pages(contents, depth)
    )


def _depth(contents: Contents, n: int) -> int:
    return whole_number("n", n, 1, contents.store.order) - 1


def _pages(contents: Contents, depth: int) -> Iterator[Indices]:
    return (contents.nodes(depth, start, start + _PAGE) for start in range(0, contents.trie().size(depth), _PAGE))


def _ngram_reader(contents: Contents, depth: int) -> Callable[[Indices], Iterator[NGram]]:
    trie, vocabulary = contents.trie(), contents.vocabulary
    # Each token is made once, when first needed, and shared by all its n-grams.
    tokens, is_made = np.empty(vocabulary.size, object), np.zeros(vocabulary.size, np.bool_)

    def read(nodes: Indices) -> Iterator[NGram]:
        columns = trie.rows(depth, nodes).T
        if columns.max(initial=0) >= vocabulary.size:
            raise ValueError(Message("the model's counts are damaged", COPY_AGAIN))
        new = np.unique(columns[~is_made[columns]])
        tokens[new], is_made[new] = np.fromiter(map(vocabulary.token, new.tolist()), object, len(new)), True
        return zip(*tokens[columns].tolist(), strict=True)

    return read

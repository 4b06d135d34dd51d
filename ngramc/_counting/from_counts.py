"""Take counts that were made elsewhere."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from .._runtime.base import ORDER_LIMIT
from .._runtime.types import Array, FilePath, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.counts import Counts
from .._stores.trie import NO_SLOT, Trie
from .._text.block import Block, TextRules
from .._text.corpus import sentence_blocks
from .._text.encoder import LITERAL
from .._text.files import line_chunks, name_of
from .._text.vocabulary import Vocabulary, is_id
from .building import Built
from .closing import build_closed
from .cutoffs import has_cutoff, left_sums, right_sums
from .options import COUNT_LIMIT, VocabularyLimits
from .sources import PAYLOAD_CELLS, renumber
from .token_buffers import read
from .vocabulary import choose_vocabulary


def take_counts(
    given: Mapping[Any, int] | FilePath | IO[Any],
    order: int | None,
    rules: TextRules,
    encoding: str,
    workspace: Workspace,
) -> Contents:
    """A model with counts, and no probabilities yet."""
    vocabulary, tables = _read_tables(given, rules, encoding, workspace)
    longest = max((table.shape[1] - PAYLOAD_CELLS for table in tables), default=0)
    if not longest:
        raise ValueError("there are no counts above 0")
    if order is not None and order > longest:
        raise ValueError(f"order is {order}, but the longest n-grams have {longest} tokens; leave order out")
    has_one_order = len(tables) == 1
    built, suffixes = build_closed(tables, longest, vocabulary.size, workspace, counted=True, absent=0)
    counts = _with_derived_counts(built, suffixes)[:order]
    if not np.delete(counts[0].small, vocabulary.bos).any():
        raise ValueError("there are no counts but that of <s>")
    *lower, top = built.trie.arrays[:order]
    trie = Trie([*lower, np.ascontiguousarray(top[:, :2])])
    is_uniform = has_one_order or all(map(_same_ngrams, built.counts, counts))
    cut = has_cutoff(built.trie, counts, vocabulary, is_uniform)
    return Contents(trie, vocabulary, rules, built.ngram_counts[:order], tuple(counts), has_cutoff=cut)


def _same_ngrams(given: Counts, derived: Counts) -> bool:
    return np.count_nonzero(given.small) == np.count_nonzero(derived.small)


def _read_tables(
    given: Mapping[Any, int] | FilePath | IO[Any], rules: TextRules, encoding: str, workspace: Workspace
) -> tuple[Vocabulary, list[Indices]]:
    numbers: list[Array] = []

    def blocks() -> Iterator[Block]:
        pieces = _mapping_pieces(given) if isinstance(given, Mapping) else _file_pieces(given, rules, encoding)
        for ngrams, counts in pieces:
            numbers.append(np.array(counts, np.uint64))
            holds_ids = bool(ngrams) and not isinstance(ngrams[0], str) and any(map(is_id, ngrams[0]))
            yield from sentence_blocks(ngrams, rules, None, holds_ids)

    parts = list(read(blocks(), LITERAL, workspace))
    if not parts:
        raise ValueError("there are no counts above 0")
    counts = np.concatenate(numbers)
    if counts.sum(dtype=np.float64) >= COUNT_LIMIT:
        raise ValueError("the counts add up to 2**63 or more; scale them down")
    buffers = list(dict.fromkeys(buffer for buffer, _ in parts))
    vocabulary, mappings = choose_vocabulary(buffers, VocabularyLimits(), rules, workspace)
    for buffer, stream in parts:
        renumber(stream, 1, mappings[buffers.index(buffer)], stream)
    return vocabulary, _tables(np.concatenate([stream for _, stream in parts]), counts, vocabulary)


def _mapping_pieces(given: Mapping[Any, Any]) -> Iterator[tuple[list[Any], list[int]]]:
    for ngram, count in given.items():
        is_whole = type(count) is int or is_id(count) or (isinstance(count, float) and count.is_integer())
        if not is_whole or not 0 <= count < COUNT_LIMIT:
            raise ValueError(f"the count of {ngram!r} is {count!r}; counts are whole numbers from 0 to 2**63")
    ngrams = [ngram if hasattr(ngram, "__len__") else (ngram,) for ngram, count in given.items() if count]
    yield ngrams, [count for count in given.values() if count]


def _file_pieces(source: FilePath | IO[Any], rules: TextRules, encoding: str) -> Iterator[tuple[list[Any], list[int]]]:
    if not isinstance(source, str) and not hasattr(source, "__fspath__") and not hasattr(source, "read"):
        raise TypeError(f"counts are a mapping, a path or an open file, not {type(source).__name__}")
    for first_line, text in line_chunks(source, encoding):
        ngrams, counts = [], []
        for number, line in enumerate(text.split("\n"), first_line):
            ngram, _, digits = line.rstrip().rpartition("\t")
            digits = digits.lstrip()
            is_ngram = ngram if rules.tokenizer == "chars" else ngram.strip() and "\t" not in ngram.strip()
            if is_ngram and digits.isdecimal() and len(digits) < 20:
                if count := int(digits):
                    ngrams.append(ngram)
                    counts.append(count)
            elif line.strip():
                raise ValueError(
                    f"{name_of(source)}, line {number}: expected an n-gram, a tab and a whole number, "
                    f"not {reprlib.repr(line)}"
                )
        yield ngrams, counts


def _tables(stream: Indices, counts: Array, vocabulary: Vocabulary) -> list[Indices]:
    starts = np.flatnonzero(stream == NO_SLOT) + 1
    lengths = np.diff(starts, append=len(stream) + 1) - 1
    if lengths.min() < 1 or lengths.max() > ORDER_LIMIT:
        found = lengths.min() if lengths.min() < 1 else lengths.max()
        raise ValueError(f"an n-gram has {found} tokens; orders go from 1 to {ORDER_LIMIT}")
    tables = []
    for length in np.unique(lengths).tolist():
        chosen = lengths == length
        words = np.lib.stride_tricks.sliding_window_view(stream, length)[starts[chosen]]
        misplaced = (words[:, 1:] == vocabulary.bos).any(axis=1) | (words[:, :-1] == vocabulary.eos).any(axis=1)
        if misplaced.any():
            ngram = tuple(map(vocabulary.token, words[misplaced][0].tolist()))
            raise ValueError(
                f"in {ngram!r}, <s> is not first or </s> is not last; "
                "count with one marker at each end, as ngramc.ngrams(tokens, n, pad=True) does"
            )
        tables.append(np.hstack([words, counts[chosen].view(np.uint32).reshape(-1, PAYLOAD_CELLS)]))
    return tables


def _with_derived_counts(built: Built, suffixes: Sequence[Indices]) -> list[Counts]:
    """An n-gram that was not given occurs as often as its extensions to the right, or left, if more."""
    counts = list(built.counts)
    for depth in reversed(range(built.trie.order - 1)):
        values, longer = counts[depth].to_array(), counts[depth + 1]
        leftwards = left_sums(built.trie, depth, longer, suffixes[depth + 1])
        derived = np.maximum(leftwards, right_sums(built.trie, depth, longer))
        counts[depth] = Counts.from_array(np.where(values, values, derived))
    return counts

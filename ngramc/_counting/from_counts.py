"""Take counts that were made elsewhere."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, compress, repeat
from typing import IO, Any
from urllib.parse import unquote

import numpy as np

from .._runtime.base import ORDER_LIMIT
from .._runtime.errors import Message, Option, warn
from .._runtime.types import Array, FilePath, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.counts import Counts
from .._stores.trie import NO_SLOT, Trie
from .._text.block import Block, TextRules
from .._text.corpus import is_file, sentence_blocks
from .._text.encoder import LITERAL
from .._text.files import name_of
from .._text.vocabulary import Vocabulary, is_id
from .building import Built
from .closing import build_closed
from .count_tables import table_pieces
from .cutoffs import has_cutoff, left_sums, right_sums
from .options import COUNT_LIMIT, VocabularyLimits, check_total_count
from .padding import with_markers_respelled, with_single_markers
from .sources import PAYLOAD_CELLS, renumber
from .table_layouts import Columns
from .token_buffers import read
from .vocabulary import choose_vocabulary

CountTable = Mapping[Any, int] | FilePath | IO[Any] | Iterable[FilePath | IO[Any]]

_SAMPLE_KEYS = 8  # the first keys of a table of ids may be markers


def take_counts(
    given: CountTable,
    columns: Columns | None,
    order: int | None,
    rules: TextRules,
    encoding: str,
    workspace: Workspace,
) -> Contents:
    """A model with counts, and no probabilities yet."""
    if columns is not None and (
        isinstance(given, Mapping) or not isinstance(columns, tuple | list) or len(columns) < 2
    ):
        rule = " is for files, and lists the columns of the n-gram and then that of the count, as in (0, 2)"
        raise ValueError(Message(Option("columns="), rule))
    vocabulary, tables = _read_tables(given, columns, rules, encoding, workspace)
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
    if not isinstance(given, Mapping) and not (counts[0].at(vocabulary.bos) or counts[0].at(vocabulary.eos)):
        warn(
            "the counts have no sentence markers, such as <s> and </s>, so the model cannot tell where sentences "
            "start or end; score with bos=False and eos=False"
        )
    *lower, top = built.trie.arrays[:order]
    trie = Trie([*lower, np.ascontiguousarray(top[:, :2])])
    is_uniform = has_one_order or all(map(_same_ngrams, built.counts, counts))
    cut = has_cutoff(built.trie, counts, vocabulary, is_uniform)
    return Contents(trie, vocabulary, rules, built.ngram_counts[:order], tuple(counts), has_cutoff=cut)


def _same_ngrams(given: Counts, derived: Counts) -> bool:
    return bool(np.count_nonzero(given.small) == np.count_nonzero(derived.small))


def _read_tables(
    given: CountTable, columns: Columns | None, rules: TextRules, encoding: str, workspace: Workspace
) -> tuple[Vocabulary, list[Indices]]:
    numbers: list[Array] = []

    def blocks() -> Iterator[Block]:
        is_mapping = isinstance(given, Mapping)
        for some, counts in _of_mapping(given, rules) if is_mapping else _of_files(given, columns, rules, encoding):
            numbers.append(counts)
            yield from some

    parts = list(read(blocks(), LITERAL, workspace))
    if not parts:
        raise ValueError("there are no counts above 0")
    counts = np.concatenate(numbers)
    check_total_count(counts.sum(dtype=np.float64))
    buffers = list(dict.fromkeys(buffer for buffer, _ in parts))
    vocabulary, mappings = choose_vocabulary(buffers, VocabularyLimits(), rules, workspace)
    for buffer, stream in parts:
        renumber(stream, 1, mappings[buffers.index(buffer)], stream)
    whole = np.concatenate([stream for _, stream in parts])
    vocabulary = with_markers_respelled(vocabulary, whole, rules.lowercase)
    return vocabulary, with_single_markers(_tables(whole, counts), vocabulary)


def _of_mapping(given: Any, rules: TextRules) -> Iterator[tuple[Iterable[Block], Array]]:
    keys, values = list(given), list(given.values())
    if set(map(type, values)) - {int} or (values and not 0 <= min(values) <= max(values) < COUNT_LIMIT):
        for ngram, count in given.items():
            is_whole = is_id(count) or (isinstance(count, float) and count.is_integer())
            if not is_whole or not 0 <= count < COUNT_LIMIT:
                raise ValueError(f"the count of {ngram!r} is {count!r}; counts are whole numbers from 0 to 2**63")
    counts = np.array(values, np.uint64)
    is_text = np.fromiter(map(isinstance, keys, repeat(str)), np.bool_)
    texts, others = (counts > 0) & is_text, (counts > 0) & ~is_text
    sequences = list(compress(keys, others.tolist()))
    if set(map(type, sequences)) - {tuple}:
        sequences = [ngram if hasattr(ngram, "__len__") else (ngram,) for ngram in sequences]
    holds_ids = any(map(is_id, chain.from_iterable(sequences[:_SAMPLE_KEYS])))
    yield sentence_blocks(sequences, rules, None, holds_ids), counts[others]
    yield sentence_blocks(compress(keys, texts.tolist()), rules.already_split(), None, holds_ids), counts[texts]


def _of_files(
    given: Any, columns: Columns | None, rules: TextRules, encoding: str
) -> Iterator[tuple[Iterable[Block], Array]]:
    for source in given if isinstance(given, Iterable) and not is_file(given) else [given]:
        if not is_file(source):
            raise TypeError(f"counts are a mapping, a path, an open file or several files, not {reprlib.repr(source)}")
        for ngrams, counts, is_escaped in table_pieces(source, columns, rules.tokenizer == "chars", encoding):
            if is_escaped:
                token = cache(partial(unquote, errors="surrogateescape"))
                rows = (list(map(token, each.split(" "))) if "%" in each else each.split(" ") for each in ngrams)
                try:
                    blocks = list(sentence_blocks(rows, rules, None))
                except TypeError:  # a token is not one under these rules
                    remedy = Message("; pass the ", Option("tokenizer="), " that it was counted with")
                    cause = f"{name_of(source)} has tokens that the tokenizer {rules.name!r} cannot hold"
                    raise ValueError(Message(cause, remedy)) from None
                yield blocks, counts
            elif ngrams:
                block = Block(rules.already_split())
                block.add_lines("\n".join(ngrams) + "\n")
                yield [block], counts


def _tables(stream: Indices, counts: Array) -> list[Indices]:
    starts = np.flatnonzero(stream == NO_SLOT) + 1
    lengths = np.diff(starts, append=len(stream) + 1) - 1
    if lengths.min() < 1 or lengths.max() > ORDER_LIMIT:
        found = lengths.min() if lengths.min() < 1 else lengths.max()
        raise ValueError(f"an n-gram has {found} tokens; orders go from 1 to {ORDER_LIMIT}")
    tables = []
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        chosen = lengths == length
        words = np.lib.stride_tricks.sliding_window_view(stream, length)[starts[chosen]]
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

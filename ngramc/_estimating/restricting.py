"""Cut a model down to some of its words."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._counting.linking import suffixes_of
from .._counting.vocabulary import predictable
from .._formats.arpa_writer import require_expressible
from .._runtime.types import Array, Floats, Indices, Token
from .._runtime.workspace import Workspace
from .._stores.contents import Contents, silence_bos, writable_copy
from .._stores.trie import NO_SLOT, Trie
from .._text.block import Block
from .._text.encoder import LITERAL, Encoder
from .estimation import without_pruned
from .normalising import normalise

_TASK_CHILDREN = 1 << 16


def restricted(contents: Contents, words: Iterable[Token], unknown: bool, threads: int | None) -> Contents:
    """In every context, the remaining words keep their proportions and share all the probability."""
    with Workspace(threads) as workspace:
        smaller = filtered(contents, words, unknown, workspace)
        trie, bos = smaller.trie(), smaller.vocabulary.bos
        silence_bos(trie, bos)
        suffixes = suffixes_of(trie, workspace)
        _scale_to_one(trie, suffixes, workspace)
        silence_bos(trie, bos)
        normalise(trie, suffixes, workspace)
    return smaller


def filtered(contents: Contents, words: Iterable[Token], unknown: bool, workspace: Workspace) -> Contents:
    """Without the n-grams that have any other word. The rest keep their weights."""
    require_expressible(contents, "restricting")
    trie, vocabulary = contents.trie(), contents.vocabulary
    kept = np.zeros(vocabulary.size, np.bool_)
    kept[_indices_of(words, contents)] = True
    if not np.delete(kept, [vocabulary.unk, vocabulary.bos, vocabulary.eos]).any():
        raise ValueError("the model knows none of the words; check their case and spelling against its vocabulary")
    if not unknown:
        trie = writable_copy(trie, workspace)
        _drop_ngrams_with(trie, vocabulary.unk)
    return without_pruned(replace(contents, store=trie), kept & predictable(vocabulary), workspace)


def _indices_of(words: Iterable[Token], contents: Contents) -> Indices:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise TypeError("words is a collection of tokens; for a file, pass Path(name).read_text().split()")
    block = Block(contents.rules, contents.vocabulary)
    block.fill(iter([list(words)]), 0)
    return Encoder(contents.vocabulary).encode(block, LITERAL)[1:]


def _drop_ngrams_with(trie: Trie, word: int) -> None:
    has_word = trie.words(0) == word
    trie.logprobs(0)[word] = -np.inf
    for depth in range(1, trie.order):
        has_word = np.repeat(has_word, np.diff(trie.first_children(depth - 1))) | (trie.words(depth) == word)
        trie.logprobs(depth)[has_word] = np.nan


def _scale_to_one(trie: Trie, suffixes: list[Indices], workspace: Workspace) -> None:
    """Divide each stored probability by its context's total, which includes what the context gives by backing off."""
    totals = np.array([_probabilities(trie.logprobs(0)).sum()])
    if not 0 < totals[0] < np.inf:
        raise ValueError(f"the model cannot be made to sum to 1: these words' probabilities add up to {totals[0]}")
    by_depth = [totals]
    for depth in range(1, trie.order):
        by_depth.append(_totals(trie, depth, suffixes, by_depth[-1], workspace))
    for depth, totals in enumerate(by_depth):
        logs = np.log10(totals, out=np.zeros_like(totals), where=totals > 0).astype(np.float32)
        logs = np.repeat(logs, np.diff(trie.first_children(depth - 1))) if depth else logs
        trie.logprobs(depth)[:] = np.minimum(trie.logprobs(depth) - logs, 0)


def _totals(trie: Trie, depth: int, suffixes: list[Indices], shorter_totals: Floats, workspace: Workspace) -> Floats:
    """For each context of the n-grams at `depth`, the sum of all words' probabilities after it."""

    def of_span(span: tuple[int, int]) -> Floats:
        start, stop = span
        firsts = trie.first_children(depth - 1)[start : stop + 1]
        children = trie.nodes(depth, int(firsts[0]), int(firsts[-1]))
        parents = np.repeat(np.arange(stop - start), np.diff(firsts))[children - firsts[0]]
        own = np.bincount(parents, _probabilities(trie.logprobs(depth)[children]), stop - start)
        lower = np.bincount(parents, _probabilities(trie.logprobs(depth - 1)[suffixes[depth][children]]), stop - start)
        links = suffixes[depth - 1][start:stop] if depth > 1 else np.zeros(1, np.uint32)
        unseen = np.maximum(shorter_totals[np.where(links == NO_SLOT, 0, links)] - lower, 0)
        totals: Floats = own + _probabilities(trie.backoffs(depth - 1)[start:stop]) * unseen
        return totals

    return np.concatenate([np.empty(0), *workspace.run(of_span, trie.spans(depth - 1, _TASK_CHILDREN))])


def _probabilities(logs: Array) -> Floats:
    probabilities: Floats = np.exp(logs.astype(np.float64) * np.log(10))
    return probabilities

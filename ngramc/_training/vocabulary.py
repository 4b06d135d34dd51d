"""Choose a model's vocabulary from those of the readings."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from .._core.building.sources import tally_first_words
from .._core.stores.trie import NO_SLOT
from .._core.text.block import Block, TextRules
from .._core.text.encoder import LITERAL, Encoder
from .._core.text.lexicon import MARKERS, IdVocabulary, Lexicon
from .._core.text.vocabulary import Vocabulary, VocabularyBuilder
from .._resources.workspace import Workspace
from .._types import Array, Token, Words
from .options import VocabularyLimits
from .reading import Reading


def choose_vocabulary(
    readings: Sequence[Reading], limits: VocabularyLimits, rules: TextRules, workspace: Workspace
) -> tuple[Lexicon, list[Words]]:
    """The vocabulary, and for each reading the mapping from its numbers."""
    lexicons = [reading.lexicon for reading in readings]
    return limited_vocabulary(lexicons, map(_frequencies, readings), limits, rules, workspace)


def limited_vocabulary(
    lexicons: Sequence[Lexicon],
    frequencies: Iterable[Array],
    limits: VocabularyLimits,
    rules: TextRules,
    workspace: Workspace,
) -> tuple[Lexicon, list[Words]]:
    """The lexicons' words within the limits, and each one's mapping. `frequencies` is read only if needed."""
    workspace.expect_words(max(lexicon.size for lexicon in lexicons))
    allowed: Iterable[Words]
    if limits.listed is None:
        pooled, order, mappings = pool(lexicons, workspace.allocate)
        allowed = (mapping[predictable(lexicon)] for lexicon, mapping in zip(lexicons, mappings, strict=True))
    else:
        listed_lexicon, listed = _read_listed(limits.listed, rules, lexicons[0].holds_ids)
        pooled, order, (*mappings, listed_mapping) = pool([*lexicons, listed_lexicon], workspace.allocate)
        allowed = [listed_mapping[listed]]
    workspace.expect_words(len(order))

    chosen = np.zeros(len(order), np.bool_)
    for words in allowed:
        chosen[words] = True
    if limits.needs_frequencies:
        totals = np.zeros(len(order), np.int64)
        for mapping, counts in zip(mappings, frequencies, strict=True):
            totals[mapping] += counts.astype(np.int64)
        _keep_frequent(chosen, totals, order, limits)
    lexicon, renumbering = restricted(pooled, order, chosen)
    renumbering[renumbering == NO_SLOT] = lexicon.unk
    return lexicon, [renumbering[mapping] for mapping in mappings]


def pool(
    lexicons: Sequence[Lexicon], allocate: Callable[..., Array] = np.empty
) -> tuple[Vocabulary | None, Words, list[Words]]:
    """The words of all (None for ids), their numbers in the standard order, and each lexicon's mapping."""
    if lexicons[0].holds_ids:
        size = max(lexicon.size for lexicon in lexicons)
        return None, np.arange(size, dtype=np.uint32), [_id_mapping(lexicon, size) for lexicon in lexicons]
    pooled = VocabularyBuilder(allocate)
    mappings = [pooled.add(lexicon) for lexicon in lexicons]
    return pooled, pooled.standard_order(), mappings


def restricted(words: Vocabulary | None, order: Words, chosen: Array) -> tuple[Lexicon, Words]:
    """The chosen words and the markers, in `order`, and the mapping to them: NO_SLOT for the others."""
    chosen[order[-len(MARKERS) :]] = True
    kept = order[chosen[order]]
    mapping = np.full(len(order), NO_SLOT, np.uint32)
    if words is None:
        mapping[kept] = kept
        return IdVocabulary(chosen[: -len(MARKERS)].astype(np.uint8)), mapping
    mapping[kept] = np.arange(len(kept))
    return words.select(kept), mapping


def predictable(lexicon: Lexicon) -> Array:
    """Which words have probability."""
    mask = np.ones(lexicon.size, np.bool_)
    if isinstance(lexicon, IdVocabulary):
        mask[: lexicon.unk] = lexicon.known
    mask[lexicon.bos] = False
    return mask


def _id_mapping(lexicon: Lexicon, size: int) -> Words:
    markers = [lexicon.unk, lexicon.bos, lexicon.eos]
    mapping = np.empty(lexicon.size, np.uint32)
    mapping[np.delete(np.arange(lexicon.size), markers)] = np.arange(lexicon.size - len(markers))
    mapping[markers] = range(size - len(markers), size)
    return mapping


def _read_listed(tokens: Sequence[Token], rules: TextRules, holds_ids: bool) -> tuple[Lexicon, Words]:
    block, lexicon = Block(rules, None, holds_ids), Reading.begin(holds_ids).lexicon
    block.fill(iter([tokens]), 0)
    return lexicon, Encoder(lexicon).encode(block, LITERAL)[1:]


def _frequencies(reading: Reading) -> Array:
    frequencies = np.zeros(reading.lexicon.size, np.int64)
    tallies, tallied = np.zeros(len(frequencies), np.uint32), 0
    for stream in reading.streams:
        tally_first_words(stream, tallies)
        tallied += len(stream)
        if tallied >= 2**31 or stream is reading.streams[-1]:
            frequencies += tallies
            tallies[:], tallied = 0, 0
    return frequencies


def _keep_frequent(chosen: Array, frequencies: Array, order: Words, limits: VocabularyLimits) -> None:
    words = order[: -len(MARKERS)]
    if limits.min_count > 1:
        chosen &= frequencies >= limits.min_count
    candidates = words[chosen[words]]
    if limits.max_size is not None:
        chosen[candidates[np.argsort(-frequencies[candidates], kind="stable")[limits.max_size :]]] = False

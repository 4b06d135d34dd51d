"""Choose a model's vocabulary from those of the buffers, or of the models that it mixes."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._runtime.types import Array, Indices, Token
from .._runtime.workspace import Workspace
from .._stores.trie import NO_SLOT
from .._text.block import Block, TextRules
from .._text.encoder import LITERAL, Encoder
from .._text.id_vocabularies import IdVocabulary
from .._text.vocabulary import MARKERS, UPPER_UNK, TextVocabulary, Vocabulary
from .options import VocabularyLimits
from .pooling import pool
from .sources import tally_first_words
from .token_buffers import TokenBuffer


def choose_vocabulary(
    buffers: Sequence[TokenBuffer], limits: VocabularyLimits, rules: TextRules, workspace: Workspace
) -> tuple[Vocabulary, list[Indices]]:
    """The vocabulary, and for each buffer the mapping from its numbers."""
    vocabularies = [buffer.vocabulary for buffer in buffers]
    return limited_vocabulary(vocabularies, map(frequencies_in, buffers), limits, rules, workspace)


def limited_vocabulary(
    vocabularies: Sequence[Vocabulary],
    frequencies: Iterable[Array],
    limits: VocabularyLimits,
    rules: TextRules,
    workspace: Workspace,
) -> tuple[Vocabulary, list[Indices]]:
    """The vocabularies' words within the limits, and each one's mapping. `frequencies` is read only if needed."""
    workspace.expect_words(max(vocabulary.size for vocabulary in vocabularies))
    if limits.listed is None:
        pooled, size, mappings = pool(vocabularies, workspace)
        chosen = np.ones(size, np.bool_) if pooled is not None else _known_ids(vocabularies, mappings, size)
    else:
        listed_vocabulary, listed = _read_listed(limits.listed, rules, vocabularies[0].holds_ids)
        pooled, size, (*mappings, listed_mapping) = pool([*vocabularies, listed_vocabulary], workspace)
        chosen = np.zeros(size, np.bool_)
        chosen[listed_mapping[listed]] = True
    workspace.expect_words(size)

    if pooled is not None and (upper_unk := pooled.find(UPPER_UNK)) is not None:
        chosen[upper_unk], pooled.unk_spelling = False, UPPER_UNK
    if limits.needs_frequencies:
        totals = np.zeros(size, np.int64)
        for mapping, counts in zip(mappings, frequencies, strict=True):
            totals[mapping] += counts.astype(np.int64)
        _keep_frequent(chosen, totals, limits)
    if pooled is not None:
        if chosen.all():
            return pooled, mappings
        pooled.drop_table()  # before the chosen words get their own
    vocabulary, renumbering = restricted(pooled, chosen)
    renumbering[renumbering == NO_SLOT] = vocabulary.unk
    return vocabulary, workspace.run(renumbering.take, mappings, sum(map(len, mappings)))


def _known_ids(vocabularies: Sequence[Vocabulary], mappings: Sequence[Indices], size: int) -> Array:
    known = np.zeros(size, np.bool_)
    for vocabulary, mapping in zip(vocabularies, mappings, strict=True):
        known[mapping[predictable(vocabulary)]] = True
    return known


def restricted(words: TextVocabulary | None, chosen: Array) -> tuple[Vocabulary, Indices]:
    """The chosen words and the markers, and the mapping to them: NO_SLOT for the others."""
    chosen[-len(MARKERS) :] = True
    kept = np.flatnonzero(chosen)
    mapping = np.full(len(chosen), NO_SLOT, np.uint32)
    if words is None:
        mapping[kept] = kept
        return IdVocabulary(chosen[: -len(MARKERS)].astype(np.uint8)), mapping
    mapping[kept] = np.arange(len(kept))
    return words.select(kept), mapping


def predictable(vocabulary: Vocabulary) -> Array:
    """Which words have probability."""
    mask = np.ones(vocabulary.size, np.bool_)
    if isinstance(vocabulary, IdVocabulary):
        mask[: vocabulary.unk] = vocabulary.known
    mask[vocabulary.bos] = False
    return mask


def with_known_unigrams(ngram_counts: tuple[int, ...], vocabulary: Vocabulary) -> tuple[int, ...]:
    """An id outside the vocabulary has a node, but is no unigram. <s> is one, though it is never predicted."""
    return int(predictable(vocabulary).sum()) + 1, *ngram_counts[1:]


def _read_listed(tokens: Sequence[Token], rules: TextRules, holds_ids: bool) -> tuple[Vocabulary, Indices]:
    block, vocabulary = Block(rules, None, holds_ids), TokenBuffer(holds_ids).vocabulary
    block.fill(iter([tokens]), 0)
    return vocabulary, Encoder(vocabulary).encode(block, LITERAL)[1:]


def frequencies_in(buffer: TokenBuffer) -> Array:
    frequencies = np.zeros(buffer.vocabulary.size, np.int64)
    tallies, tallied = np.zeros(len(frequencies), np.uint32), 0
    for stream in buffer.streams:
        tally_first_words(stream, tallies)
        tallied += len(stream)
        if tallied >= 2**31 or stream is buffer.streams[-1]:
            frequencies += tallies
            tallies[:], tallied = 0, 0
    return frequencies


def _keep_frequent(chosen: Array, frequencies: Array, limits: VocabularyLimits) -> None:
    if limits.min_count > 1:
        chosen &= frequencies >= limits.min_count
    candidates = np.flatnonzero(chosen[: -len(MARKERS)])
    if limits.max_size is not None:
        chosen[candidates[np.argsort(-frequencies[candidates], kind="stable")[limits.max_size :]]] = False


def united_vocabulary(vocabularies: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Indices]]:
    """The words of all, and the mapping from each: NO_SLOT for an id that it does not know."""
    if len({vocabulary.holds_ids for vocabulary in vocabularies}) > 1:
        raise ValueError("some of the models hold text and some hold ids; train them all on the same kind of token")
    for vocabulary in vocabularies:
        vocabulary.check()
    with Workspace(1) as workspace:
        pooled, size, mappings = pool(vocabularies, workspace)
    known = [predictable(each) | (np.arange(each.size) == each.bos) for each in vocabularies]
    chosen = np.zeros(size, np.bool_)
    for mapping, mask in zip(mappings, known, strict=True):
        chosen[mapping[mask]] = True
    union, renumbering = restricted(pooled, chosen)
    return union, [
        np.where(mask, renumbering[mapping], np.uint32(NO_SLOT)) for mapping, mask in zip(mappings, known, strict=True)
    ]

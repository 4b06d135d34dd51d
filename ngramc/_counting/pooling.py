"""Unite vocabularies into one, in the standard order."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._text.vocabulary import (
    MARKERS,
    TextVocabulary,
    Vocabulary,
    VocabularyBuilder,
    concatenate_spellings,
    join_spellings,
)

_FEWEST_WORDS_A_RANGE = 1 << 12
_MOST_RANGES = 64  # each looks at every word's range


def pool(vocabularies: Sequence[Vocabulary], workspace: Workspace) -> tuple[TextVocabulary | None, int, list[Indices]]:
    """The words of all (None for ids), how many there are, and each vocabulary's mapping to them."""
    if vocabularies[0].holds_ids:
        size = max(vocabulary.size for vocabulary in vocabularies)
        return None, size, [_id_mapping(vocabulary, size) for vocabulary in vocabularies]
    pooled, mappings = _pool_text(cast(Sequence[TextVocabulary], vocabularies), workspace)
    return pooled, pooled.size, mappings


def _id_mapping(vocabulary: Vocabulary, size: int) -> Indices:
    markers = [vocabulary.unk, vocabulary.bos, vocabulary.eos]
    mapping = np.empty(vocabulary.size, np.uint32)
    mapping[np.delete(np.arange(vocabulary.size), markers)] = np.arange(vocabulary.size - len(markers))
    mapping[markers] = range(size - len(markers), size)
    return mapping


def _pool_text(vocabularies: Sequence[TextVocabulary], workspace: Workspace) -> tuple[TextVocabulary, list[Indices]]:
    """Each range of the alphabet is united and sorted by itself, and the ranges are then put end to end."""
    cuts = _range_cuts(max(vocabularies, key=lambda each: each.size), workspace.threads)
    total = sum(each.size for each in vocabularies)
    ranges = workspace.run(lambda each: cuts.searchsorted(each.sort_keys()).astype(np.uint8), vocabularies, total)
    mappings = [np.empty(each.size, np.uint32) for each in vocabularies]

    def unite(index: int) -> tuple[tuple[Array, Indices], Indices]:
        """The range's sorted words, and the rank of each number that it wrote into the mappings."""
        builder = VocabularyBuilder(workspace.allocate)
        for vocabulary, range_of_word, mapping in zip(vocabularies, ranges, mappings, strict=True):
            words = np.flatnonzero(range_of_word == index)
            mapping[words] = builder.add(vocabulary, words)
        order = builder.standard_order()
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order), dtype=np.uint32)
        return builder.spellings(order[: -len(MARKERS)]), ranks

    spellings, ranks = zip(*workspace.run(unite, range(len(cuts) + 1), total), strict=True)
    text, offsets = concatenate_spellings([*spellings, join_spellings(map(str.encode, MARKERS))])
    del spellings
    pooled = TextVocabulary(text, offsets, None, workspace.allocate)
    pooled.unk_spelling = next((each.unk_spelling for each in vocabularies if each.unk_spelling != "<unk>"), "<unk>")

    starts = np.cumsum([0, *map(len, ranks)], dtype=np.uint32)
    for index, each in enumerate(ranks):
        each += starts[index] - np.uint32(index * len(MARKERS))
        each[: len(MARKERS)] = pooled.unk, pooled.bos, pooled.eos
    renumbering = np.concatenate(ranks)

    def renumber(index: int) -> None:
        mappings[index] = renumbering.take(starts.take(ranges[index]) + mappings[index])

    workspace.run(renumber, range(len(mappings)), total)
    return pooled, mappings


def _range_cuts(sample: TextVocabulary, threads: int) -> Array:
    count = min(4 * threads, _MOST_RANGES, sample.size // _FEWEST_WORDS_A_RANGE + 1)
    keys = np.sort(sample.sort_keys()[:: sample.size // _FEWEST_WORDS_A_RANGE + 1])
    cuts: Array = keys[np.arange(1, count) * len(keys) // count]
    return cuts

"""Count a corpus."""

from collections.abc import Iterable

import numpy as np

from .._contents import Contents, VocabularyKind
from .._core.building.sources import TextSource, TrieSource
from .._core.text.block import Block, TextRules
from .._core.text.encoder import AS_CORPUS
from .._core.text.lexicon import Lexicon
from .._input.corpus import EmptyCorpusError, corpus_blocks
from .._progress import tracked
from .._resources.workspace import Workspace
from .._types import Corpus, Words
from .building import Built, build
from .merging import check_addable
from .options import VocabularyLimits
from .reading import joined, read
from .vocabulary import choose_vocabulary

_REFERENCE_LIMIT = 2**32 - 2**10
_LONGEST_SEGMENT = 2**31  # tokens
_SHORTEST_SEGMENT = 2**25
_BYTES_A_TOKEN = 8  # its word and its reference, which counting visits at random


def count_streams(
    lexicon: Lexicon,
    streams: list[tuple[Words, Words]],
    order: int,
    rules: TextRules,
    kind: VocabularyKind,
    workspace: Workspace,
    progress: bool,
) -> Contents:
    """A model with counts, and no probabilities yet. The list is used up."""
    built = []
    for segment in _segments(streams, workspace):
        source = TextSource(joined(segment, workspace), order)
        built.append(build(source, lexicon.size, workspace, counted=True, progress=progress))
        check_addable([each.trie for each in built])  # now, and not after the last segment
    whole = built[0] if len(built) == 1 else _added_up(built, lexicon.size, workspace, progress)
    return Contents(whole.trie, lexicon, rules, whole.ngram_counts, whole.counts, vocabulary_kind=kind)


def read_corpus(
    corpus: Corpus, rules: TextRules, limits: VocabularyLimits, encoding: str, workspace: Workspace, progress: bool
) -> tuple[Lexicon, list[tuple[Words, Words]]]:
    return read_blocks(corpus_blocks(corpus, rules, None, encoding), rules, limits, workspace, progress)


def read_blocks(
    blocks: Iterable[Block], rules: TextRules, limits: VocabularyLimits, workspace: Workspace, progress: bool
) -> tuple[Lexicon, list[tuple[Words, Words]]]:
    """The vocabulary, and the streams with the mappings into it."""
    parts = tracked(read(blocks, AS_CORPUS, workspace), progress, "reading")
    readings = list(dict.fromkeys(reading for reading, stream in parts if len(stream)))
    if not readings:
        raise EmptyCorpusError.of("the corpus")
    lexicon, mappings = choose_vocabulary(readings, limits, rules, workspace)
    streams = [(stream, mapping) for each, mapping in zip(readings, mappings, strict=True) for stream in each.streams]
    for reading in readings:
        reading.streams.clear()
    return lexicon, streams


def _segments(streams: list[tuple[Words, Words]], workspace: Workspace) -> list[list[tuple[Words, Words]]]:
    """Share the streams out evenly, among as few segments as can each be counted in the budget."""
    ends = np.cumsum([len(stream) for stream, _ in streams])
    tokens = longest = int(ends[-1])
    if tokens > _SHORTEST_SEGMENT:
        longest = min(max(workspace.budget // _BYTES_A_TOKEN, _SHORTEST_SEGMENT), _LONGEST_SEGMENT)
    length = -(-tokens // -(-tokens // longest))
    segments: dict[int, list[tuple[Words, Words]]] = {}
    for end, stream in zip(ends.tolist(), streams, strict=True):
        segments.setdefault(max(end - 1, 0) // length, []).append(stream)
    if any(sum(len(stream) for stream, _ in segment) > _REFERENCE_LIMIT for segment in segments.values()):
        raise ValueError("a sentence has over 2 billion tokens; cut it into lines")
    streams.clear()
    return list(segments.values())


def _added_up(segments: list[Built], vocabulary_size: int, workspace: Workspace, progress: bool) -> Built:
    """The list is used up."""
    unchanged = [np.arange(vocabulary_size, dtype=np.uint32)] * len(segments)
    source = TrieSource([each.trie for each in segments], unchanged, [each.counts for each in segments])
    segments.clear()
    return build(source, vocabulary_size, workspace, counted=True, progress=progress)

"""Count a corpus."""

from collections.abc import Iterable

import numpy as np

from .._runtime.progress import tracked
from .._runtime.types import Corpus, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents, VocabularyKind
from .._text.block import Block, TextRules
from .._text.corpus import EmptyCorpusError, corpus_parts
from .._text.encoder import AS_CORPUS
from .._text.long_lines import Window
from .._text.vocabulary import Vocabulary
from .building import Built, build
from .merging import check_addable
from .options import VocabularyLimits
from .sources import TextSource, TrieSource
from .token_buffers import joined, read
from .vocabulary import choose_vocabulary

_REFERENCE_LIMIT = 2**32 - 2**10
_LONGEST_SEGMENT = 2**31  # tokens
_SHORTEST_SEGMENT = 2**25
_BYTES_A_TOKEN = 8  # its word index and its position in sorted order, which counting reads at random


def count_streams(
    vocabulary: Vocabulary,
    streams: list[tuple[Indices, Indices]],
    order: int,
    rules: TextRules,
    kind: VocabularyKind,
    workspace: Workspace,
    progress: bool,
) -> Contents:
    """A model with counts, and no probabilities yet. `streams` is emptied, to free its memory."""
    built = []
    for segment in _segments(streams, workspace):
        source = TextSource(joined(segment, workspace), order)
        built.append(build(source, vocabulary.size, workspace, counted=True, progress=progress))
        check_addable([each.trie for each in built])  # now, and not after the last segment
    whole = built[0] if len(built) == 1 else _added_up(built, vocabulary.size, workspace, progress)
    return Contents(whole.trie, vocabulary, rules, whole.ngram_counts, whole.counts, vocabulary_kind=kind)


def read_corpus(
    corpus: Corpus, rules: TextRules, limits: VocabularyLimits, encoding: str, workspace: Workspace, progress: bool
) -> tuple[Vocabulary, list[tuple[Indices, Indices]]]:
    return read_blocks(corpus_parts(corpus, rules, None, encoding), rules, limits, workspace, progress)


def read_blocks(
    blocks: Iterable[Block | Window], rules: TextRules, limits: VocabularyLimits, workspace: Workspace, progress: bool
) -> tuple[Vocabulary, list[tuple[Indices, Indices]]]:
    """The vocabulary, and the streams with the mappings into it."""
    parts = tracked(read(blocks, AS_CORPUS, workspace), progress, "reading")
    buffers = list(dict.fromkeys(buffer for buffer, stream in parts if len(stream)))
    if not buffers:
        raise EmptyCorpusError.of("the corpus")
    vocabulary, mappings = choose_vocabulary(buffers, limits, rules, workspace)
    streams = [(stream, mapping) for each, mapping in zip(buffers, mappings, strict=True) for stream in each.streams]
    for buffer in buffers:
        buffer.streams.clear()
    return vocabulary, streams


def _segments(streams: list[tuple[Indices, Indices]], workspace: Workspace) -> list[list[tuple[Indices, Indices]]]:
    """Share the streams out evenly, among as few segments as can each be counted in the budget."""
    ends = np.cumsum([len(stream) for stream, _ in streams])
    tokens = longest = int(ends[-1])
    if tokens > _SHORTEST_SEGMENT:
        longest = min(max(workspace.budget // _BYTES_A_TOKEN, _SHORTEST_SEGMENT), _LONGEST_SEGMENT)
    length = -(-tokens // -(-tokens // longest))
    segments: dict[int, list[tuple[Indices, Indices]]] = {}
    for end, stream in zip(ends.tolist(), streams, strict=True):
        segments.setdefault(max(end - 1, 0) // length, []).append(stream)
    if any(sum(len(stream) for stream, _ in segment) > _REFERENCE_LIMIT for segment in segments.values()):
        raise ValueError("a sentence has over 2 billion tokens; cut it into lines")
    streams.clear()
    return list(segments.values())


def _added_up(segments: list[Built], vocabulary_size: int, workspace: Workspace, progress: bool) -> Built:
    """One trie with the sum of the segments' counts. `segments` is emptied, to free its memory."""
    unchanged = [np.arange(vocabulary_size, dtype=np.uint32)] * len(segments)
    source = TrieSource([each.trie for each in segments], unchanged, [each.counts for each in segments])
    segments.clear()
    return build(source, vocabulary_size, workspace, counted=True, progress=progress)

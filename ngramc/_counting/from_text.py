"""Read a corpus, and count it in memory."""

from collections.abc import Callable, Iterable, Sequence

from .._runtime.progress import tracked
from .._runtime.types import Corpus, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import Block, TextRules
from .._text.corpus import EmptyCorpusError, corpus_parts
from .._text.encoder import AS_CORPUS
from .._text.long_lines import Window
from .._text.vocabulary import Vocabulary
from .building import build
from .options import VocabularyLimits
from .sources import TextSource
from .token_buffers import TokenBuffer, joined, read
from .vocabulary import choose_vocabulary


def read_buffers(
    blocks: Iterable[Block | Window],
    workspace: Workspace,
    progress: bool,
    after_block: Callable[[TokenBuffer], None] = lambda _: None,
) -> list[TokenBuffer]:
    parts = tracked(read(blocks, AS_CORPUS, workspace, after_block), progress, "reading")
    return [buffer for buffer in dict.fromkeys(buffer for buffer, _ in parts) if buffer.tokens]


def count_buffers(
    buffers: Sequence[TokenBuffer],
    order: int,
    rules: TextRules,
    limits: VocabularyLimits,
    workspace: Workspace,
    progress: bool,
) -> Contents:
    """A model with counts, and no probabilities yet. The buffers are emptied, to free their memory."""
    vocabulary, streams = _streams(buffers, rules, limits, workspace)
    source = TextSource(joined(streams, workspace), order)
    built = build(source, vocabulary.size, workspace, counted=True, progress=progress)
    return Contents(built.trie, vocabulary, rules, built.ngram_counts, built.counts, vocabulary_kind=limits.kind)


def read_corpus(
    corpus: Corpus, rules: TextRules, limits: VocabularyLimits, encoding: str, workspace: Workspace, progress: bool
) -> tuple[Vocabulary, list[tuple[Indices, Indices]]]:
    buffers = read_buffers(corpus_parts(corpus, rules, None, encoding), workspace, progress)
    return _streams(buffers, rules, limits, workspace)


def _streams(
    buffers: Sequence[TokenBuffer], rules: TextRules, limits: VocabularyLimits, workspace: Workspace
) -> tuple[Vocabulary, list[tuple[Indices, Indices]]]:
    """The vocabulary, and the streams with the mappings into it."""
    if not buffers:
        raise EmptyCorpusError.of("the corpus")
    vocabulary, mappings = choose_vocabulary(buffers, limits, rules, workspace)
    streams = [(stream, mapping) for each, mapping in zip(buffers, mappings, strict=True) for stream in each.streams]
    for buffer in buffers:
        buffer.clear()
    workspace.end_slab()
    return vocabulary, streams

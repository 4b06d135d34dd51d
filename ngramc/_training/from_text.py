"""Count a corpus."""

from .._contents import Contents
from .._core.block import TextRules
from .._core.encoder import AS_CORPUS
from .._core.lexicon import Lexicon
from .._core.sources import TextSource
from .._corpus import corpus_blocks
from .._progress import tracked
from .._types import Corpus, Words
from .._workspace import Workspace
from .building import build
from .options import VocabularyLimits
from .reading import joined, read
from .vocabulary import choose_vocabulary

_TOKEN_LIMIT = 2**32 - 2**10


def count_text(
    corpus: Corpus,
    order: int,
    rules: TextRules,
    limits: VocabularyLimits,
    encoding: str,
    workspace: Workspace,
    progress: bool,
) -> Contents:
    """A model with counts, and no probabilities yet."""
    lexicon, streams = _read_corpus(corpus, rules, limits, encoding, workspace, progress)
    if sum(len(stream) for stream, _ in streams) > _TOKEN_LIMIT:
        raise ValueError("the corpus has over 4 billion tokens; train on parts of it, and merge the models")
    source = TextSource(joined(streams, workspace), order)
    built = build(source, lexicon.size, workspace, counted=True, progress=progress)
    return Contents(built.trie, lexicon, rules, built.ngram_counts, built.counts, vocabulary_kind=limits.kind)


def _read_corpus(
    corpus: Corpus,
    rules: TextRules,
    limits: VocabularyLimits,
    encoding: str,
    workspace: Workspace,
    progress: bool,
) -> tuple[Lexicon, list[tuple[Words, Words]]]:
    """The vocabulary, and the streams with the mappings into it."""
    parts = tracked(read(corpus_blocks(corpus, rules, None, encoding), AS_CORPUS, workspace), progress, "reading")
    readings = list(dict.fromkeys(reading for reading, stream in parts if len(stream)))
    if not readings:
        raise ValueError("the corpus has no sentences; it is empty or blank, or an iterator that was used up")
    lexicon, mappings = choose_vocabulary(readings, limits, rules)
    streams = [(stream, mapping) for each, mapping in zip(readings, mappings, strict=True) for stream in each.streams]
    for reading in readings:
        reading.streams.clear()
    return lexicon, streams

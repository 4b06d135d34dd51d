"""Add up the counts of several tries."""

from collections.abc import Sequence

import numpy as np

from .._runtime.errors import Message, Remedy, Wording
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.trie import NODE_LIMIT, Trie
from .._text.vocabulary import IdVocabulary, TextVocabulary, Vocabulary
from .building import build
from .options import COUNT_LIMIT, VocabularyLimits
from .sources import TrieSource
from .vocabulary import limited_vocabulary

_MIX = Wording("Model.mix", "`ngramc mix`")
_REMEDY = Remedy("; train the parts with the same options, or use ", _MIX)


def check_mergeable(parts: Sequence[Contents]) -> None:
    """Refuse parts whose sum would not be the counts of their joined corpora."""
    expected = _settings(parts[0])
    for index, part in enumerate(parts):
        if part.counts is None:
            cause = f"model {index + 1} has none: it was trained with prune, or imported, pruned, mixed"
            remedy = Remedy("; train it again without prune, or use ", _MIX)
            raise ValueError(Message(f"merge needs counts, and {cause} or saved as compact", remedy))
        if part.vocabulary_kind == "trimmed":
            cause = f"model {index + 1} lost its rare words' counts to min_count or max_vocab"
            raise ValueError(Message(cause, "; train the parts without those, or all with one vocab=, or use ", _MIX))
        for name, value in _settings(part).items():
            if value != expected[name]:
                raise ValueError(
                    Message(f"models 1 and {index + 1} differ in {name}: {expected[name]} and {value}", _REMEDY)
                )
        if part.vocabulary_kind == "closed" and not _same_words(part.vocabulary, parts[0].vocabulary):
            raise ValueError(Message(f"models 1 and {index + 1} have different closed vocabularies (vocab=)", _REMEDY))
    if sum(part.require_counts("merge")[0].to_array().sum(dtype=np.float64) for part in parts) >= COUNT_LIMIT:
        raise ValueError("the counts add up to 2**63 or more; scale them down")


def check_addable(tries: Sequence[Trie]) -> None:
    for depth in range(tries[0].order):
        if sum(trie.size(depth) for trie in tries) > NODE_LIMIT:
            remedy = Remedy("; lower the order, or train on parts of the text with prune and join them with ", _MIX)
            cause = f"there are over 4 billion {depth + 1}-grams to add up, which is the limit"
            raise ValueError(Message(cause, remedy))


def add_counts(
    parts: Sequence[Contents], limits: VocabularyLimits, workspace: Workspace, progress: bool = False
) -> Contents:
    """A model with the sum of the counts, and no probabilities yet. Words outside `limits` become <unk>."""
    tries, counts = [part.trie() for part in parts], [part.require_counts("merge") for part in parts]
    check_addable(tries)
    rules, unigrams = parts[0].rules, (levels[0].to_array() for levels in counts)
    vocabulary, mappings = limited_vocabulary([part.vocabulary for part in parts], unigrams, limits, rules, workspace)
    built = build(TrieSource(tries, mappings, counts), vocabulary.size, workspace, counted=True, progress=progress)
    kind = parts[0].vocabulary_kind if limits.kind == "open" else limits.kind
    has_cutoff = any(part.has_cutoff for part in parts)
    return Contents(
        built.trie, vocabulary, rules, built.ngram_counts, built.counts, vocabulary_kind=kind, has_cutoff=has_cutoff
    )


def _settings(part: Contents) -> dict[str, object]:
    return {
        "order": part.store.order,
        "their tokens": "ids" if part.vocabulary.holds_ids else "text",
        "tokenizer": part.rules.tokenizer,
        "lowercase": part.rules.lowercase,
        "vocabulary": part.vocabulary_kind,
    }


def _same_words(left: Vocabulary, right: Vocabulary) -> bool:
    if isinstance(left, IdVocabulary) and isinstance(right, IdVocabulary):
        return np.array_equal(np.flatnonzero(left.known), np.flatnonzero(right.known))
    assert isinstance(left, TextVocabulary) and isinstance(right, TextVocabulary)
    return np.array_equal(left.offsets, right.offsets) and np.array_equal(left.text, right.text)

"""Check that some models' counts can be added up, and unite their vocabularies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._runtime.errors import Message, Remedy, Wording
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.id_vocabularies import IdVocabulary
from .._text.vocabulary import TextVocabulary, Vocabulary
from .options import VocabularyLimits, check_total_count
from .row_inputs import ModelInput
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
    check_total_count(sum(part.require_counts("merge")[0].to_array().sum(dtype=np.float64) for part in parts))


def merged_input(parts: Sequence[Contents], workspace: Workspace) -> ModelInput:
    """The parts, with the vocabulary of them all."""
    first, unigrams = parts[0], [part.require_counts("merge")[0].to_array() for part in parts]
    vocabularies = [part.vocabulary for part in parts]
    for each in vocabularies:
        each.check()  # a file may have been loaded without verifying
    vocabulary, mappings = limited_vocabulary(vocabularies, unigrams, VocabularyLimits(), first.rules, workspace)
    frequencies = np.zeros(vocabulary.size, np.uint64)
    for mapping, counts in zip(mappings, unigrams, strict=True):
        np.add.at(frequencies, mapping, counts)
    contents = Contents.without_ngrams(first.store.order, vocabulary, first.rules, first.vocabulary_kind)
    contents = replace(contents, has_cutoff=any(part.has_cutoff for part in parts))
    return ModelInput(contents, frequencies, list(zip(parts, mappings, strict=True)))


def _settings(part: Contents) -> dict[str, object]:
    return {
        "order": part.store.order,
        "their tokens": "ids" if part.vocabulary.holds_ids else "text",
        "tokenizer": part.rules.exact,
        "lowercase": part.rules.lowercase,
        "vocabulary": part.vocabulary_kind,
    }


def _same_words(left: Vocabulary, right: Vocabulary) -> bool:
    if isinstance(left, IdVocabulary) and isinstance(right, IdVocabulary):
        return np.array_equal(np.flatnonzero(left.known), np.flatnonzero(right.known))
    assert isinstance(left, TextVocabulary) and isinstance(right, TextVocabulary)
    return np.array_equal(left.offsets, right.offsets) and np.array_equal(left.text, right.text)

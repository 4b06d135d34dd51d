"""The per-token weighted mean of several models' probabilities."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._counting.vocabulary import united_vocabulary
from .._estimating.mixture_weights import checked_weights, fit_weights
from .._runtime.lazy import cached_property
from .._runtime.types import Array, Corpus, Floats, Token
from .._scoring.scorer import Scorer
from .._stores.listing import VocabularyView
from .._stores.trie import NO_SLOT
from .._text.block import TextRules
from .._text.id_vocabularies import IdVocabulary
from .._text.mixed_rules import common_rules
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary, is_id
from .base import DenseModel, Distributions
from .protocol import LanguageModel
from .sentences import Sentences, read_sentences

_NEEDED = ("vocab", "tokenizer", "lowercase", "token_scores_batch", "distribution")


class Interpolation(DenseModel):
    """Models of any kind over the same tokens, mixed by `weights`, by weights fitted on `heldout`, or equally.

    The vocabulary is the union of theirs. A model gives nothing to a token that only others know, so the
    mixture sums to 1.
    """

    def __init__(
        self,
        models: Iterable[LanguageModel],
        weights: Iterable[float] | None = None,
        *,
        heldout: Corpus | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self._models = _checked_models(models)
        if heldout is not None:
            if weights is not None:
                raise ValueError("pass weights, or heldout to fit them on, but not both")
            weights = Interpolation(self._models)._fitted_weights(heldout, encoding)
        self._weights = checked_weights([1] * len(self._models) if weights is None else weights, len(self._models))
        # A model with no weight has no say, not even in the vocabulary.
        self._parts = [model for model, weight in zip(self._models, self._weights, strict=True) if weight]
        self._part_weights = np.array([weight for weight in self._weights if weight])
        vocabularies = [_vocabulary_of(model.vocab) for model in self._parts]
        vocabulary, mappings = united_vocabulary(vocabularies)
        self._places = [np.where(mapping == NO_SLOT, vocabulary.unk, mapping) for mapping in mappings]
        rules = [TextRules() if vocabulary.holds_ids else _rules_of(m) for m in self._parts]
        super().__init__(vocabulary, common_rules(list(zip(rules, vocabularies, strict=True))))

    @property
    def models(self) -> tuple[LanguageModel, ...]:
        return self._models

    @property
    def weights(self) -> tuple[float, ...]:
        """One for each model. They sum to 1."""
        return self._weights

    def __reduce__(self) -> tuple[Callable[..., "Interpolation"], tuple[object, ...]]:
        return type(self), (self._models, self._weights)

    def __repr__(self) -> str:
        parts = (f"{weight:.3f} * {model!r}" for model, weight in zip(self._models, self._weights, strict=True))
        return f"<ngramc.interpolation.Interpolation {' + '.join(parts)}>"

    @cached_property
    def _part_tokens(self) -> Array:
        """For each part, the token to pass for each word: <unk> for one it lacks, lest it refuse or respell it."""
        tokens = np.fromiter(self.vocab, object, len(self.vocab))
        table = np.full((len(self._parts), len(tokens)), "<unk>", object)
        for row, places in zip(table, self._places, strict=True):
            row[places] = tokens[places]
        return table

    def _fitted_weights(self, heldout: Corpus, encoding: str) -> tuple[float, ...]:
        blocks = read_sentences(heldout, self._rules, self._vocabulary, encoding)
        return fit_weights(np.hstack([10 ** self._part_logprobs(sentences) for sentences in blocks]))

    def _logprobs(self, sentences: Sentences) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log10(self._part_weights @ 10 ** self._part_logprobs(sentences)))

    def _part_logprobs(self, sentences: Sentences) -> Floats:
        """A row for each part."""
        part_tokens, slices = self._part_tokens[:, sentences.words].tolist(), sentences.slices()
        follows_eos = np.append(False, sentences.words == self._vocabulary.eos)
        closes = follows_eos[sentences.offsets[1:]] & (sentences.lengths > 0)
        logprobs = np.empty((len(self._parts), len(sentences.words)))
        for bos, eos in set(zip(sentences.opens.tolist(), closes.tolist(), strict=True)):
            alike = (sentences.opens == bos) & (closes == eos)
            spans = [slice(slices[i].start, slices[i].stop - eos) for i in np.flatnonzero(alike)]
            places = np.repeat(alike, sentences.lengths)
            known = sentences.words[places] != self._vocabulary.unk
            for model, tokens, row in zip(self._parts, part_tokens, logprobs, strict=True):
                scores = model.token_scores_batch([tokens[span] for span in spans], bos, eos)
                if len(scores.logprob) != len(known):
                    raise ValueError(
                        f"{model!r} gave {len(scores.logprob):,} scores for {len(known):,} tokens; "
                        "it must score each token of a list as it is, and </s> if eos is set"
                    )
                row[places] = np.where(known & scores.oov, -np.inf, scores.logprob)
        return logprobs

    def _distributions(self, opens: bool, history: list[int]) -> Distributions:
        contexts = [["<s>"] * opens + tokens for tokens in self._part_tokens[:, history].tolist()]
        parts = list(zip(map(_follower, self._parts), contexts, self._places, self._part_weights, strict=True))
        while True:
            mixed = np.zeros(self._vocabulary.size)
            for follow, context, places, weight in parts:
                mixed += weight * np.bincount(places, follow(context), len(mixed))
            word = yield mixed
            for context, token in zip(contexts, self._part_tokens[:, word], strict=True):
                context.append(token)


def _follower(model: LanguageModel) -> Callable[[list[Token]], Floats]:
    """Gives the model's distribution after a context that has grown by one token since the last call."""
    if isinstance(model, Scorer):
        order = model._store.order
        return lambda context: model.distribution(context[-order:])
    if not isinstance(model, DenseModel):
        return lambda context: model.distribution(list(context))
    steps: Distributions | None = None

    def follow(context: list[Token]) -> Floats:
        nonlocal steps
        if steps is None:
            steps = model._distributions_after(context)
            return next(steps)
        return steps.send(model._literal_words(context[-1:])[0])

    return follow


def _checked_models(models: Iterable[LanguageModel]) -> tuple[LanguageModel, ...]:
    if isinstance(models, str | Mapping) or not isinstance(models, Iterable):
        raise TypeError("Interpolation takes a list of models, and then a list of their weights")
    checked = tuple(models)
    if not checked:
        raise ValueError("Interpolation needs at least one model")
    for model in checked:
        if lacking := [name for name in _NEEDED if not hasattr(model, name)]:
            raise TypeError(
                f"a {type(model).__name__} is not a LanguageModel: it lacks {', '.join(lacking)}; "
                "open a file with Model.load or LSTMModel.load, and wrap another library's model in ExternalModel"
            )
        if isinstance(model, Scorer):
            model._require_probabilities()
    return checked


def _vocabulary_of(vocab: Sequence[Token]) -> Vocabulary:
    if isinstance(vocab, VocabularyView) and isinstance(vocab._vocabulary, TextVocabulary | IdVocabulary):
        return vocab._vocabulary
    tokens = list(vocab)
    if not any(map(is_id, tokens)) and len(set(tokens)) == len(tokens):
        return TextVocabulary.from_spellings([str(token).encode(errors="surrogateescape") for token in tokens])
    ids = len(tokens) - len(MARKERS)
    if tokens != [*range(ids), *MARKERS]:
        raise ValueError("a model's vocab must be distinct strings, or else the ids from 0 and then <unk>, <s>, </s>")
    return IdVocabulary(np.ones(ids, np.uint8))


def _rules_of(model: Any) -> TextRules:
    """Only this library's own models know which revision of a tokenizer they have."""
    rules = getattr(model, "_rules", None)
    return rules if isinstance(rules, TextRules) else TextRules(model.tokenizer, model.lowercase)

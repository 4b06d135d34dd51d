"""The per-token weighted mean of several models' probabilities."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from .._core.block import TextRules
from .._core.lexicon import MARKERS, IdVocabulary, Lexicon, is_id
from .._core.scorer import Scorer
from .._core.vocabulary import Vocabulary
from .._lazy import cached_property
from .._listing import Vocab
from .._mixture_weights import checked_weights, fit_weights
from .._protocol import LanguageModel
from .._training.vocabulary import pool, predictable, restricted
from .._types import Array, Corpus, Floats, Token, Words
from .base import DenseModel, Distributions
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
        lexicon, self._places = _union([_lexicon_of(model.vocab) for model in self._parts])
        super().__init__(lexicon, TextRules() if lexicon.holds_ids else _common_rules(self._parts))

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
    def _tokens(self) -> Array:
        return np.fromiter(self.vocab, object, len(self.vocab))

    def _fitted_weights(self, heldout: Corpus, encoding: str) -> tuple[float, ...]:
        blocks = read_sentences(heldout, self._rules, self._lexicon, encoding)
        return fit_weights(np.hstack([10 ** self._part_logprobs(sentences) for sentences in blocks]))

    def _logprobs(self, sentences: Sentences) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log10(self._part_weights @ 10 ** self._part_logprobs(sentences)))

    def _part_logprobs(self, sentences: Sentences) -> Floats:
        """A row for each part."""
        tokens, slices = self._tokens[sentences.words].tolist(), sentences.slices()
        closes = np.append(False, sentences.words == self._lexicon.eos)[sentences.offsets[1:]] & (sentences.lengths > 0)
        logprobs = np.empty((len(self._parts), len(tokens)))
        for bos, eos in set(zip(sentences.opens.tolist(), closes.tolist(), strict=True)):
            alike = (sentences.opens == bos) & (closes == eos)
            batch = [tokens[slices[i].start : slices[i].stop - eos] for i in np.flatnonzero(alike)]
            places = np.repeat(alike, sentences.lengths)
            known = sentences.words[places] != self._lexicon.unk
            for model, row in zip(self._parts, logprobs, strict=True):
                scores = model.token_scores_batch(batch, bos, eos)
                if len(scores.logprob) != len(known):
                    raise ValueError(
                        f"{model!r} gave {len(scores.logprob):,} scores for {len(known):,} tokens; "
                        "it must score each token of a list as it is, and </s> if eos is set"
                    )
                row[places] = np.where(known & scores.oov, -np.inf, scores.logprob)
        return logprobs

    def _distributions(self, opens: bool, history: list[int]) -> Distributions:
        context = ["<s>"] * opens + self._tokens[history].tolist()
        followers = [_follower(model) for model in self._parts]
        while True:
            mixed = np.zeros(self._lexicon.size)
            for follow, places, weight in zip(followers, self._places, self._part_weights, strict=True):
                mixed += weight * np.bincount(places, follow(context), len(mixed))
            context.append(self._tokens[(yield mixed)])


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
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise TypeError("Interpolation takes a list of models")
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


def _common_rules(models: Sequence[LanguageModel]) -> TextRules:
    kinds = {(model.tokenizer, model.lowercase) for model in models}
    # Imported models split at ASCII spaces, and take any token that "whitespace" makes.
    kinds -= {("ascii", lowercase) for tokenizer, lowercase in kinds if tokenizer == "whitespace"}
    if len(kinds) > 1:
        listed = " and ".join(f"tokenizer={name!r}, lowercase={lowercase}" for name, lowercase in sorted(kinds))
        raise ValueError(f"the models make different tokens ({listed}); train them with the same settings")
    return TextRules(*kinds.pop())


def _lexicon_of(vocab: Sequence[Token]) -> Lexicon:
    if isinstance(vocab, Vocab) and isinstance(vocab._lexicon, Vocabulary | IdVocabulary):
        return vocab._lexicon
    tokens = list(vocab)
    if not any(map(is_id, tokens)) and len(set(tokens)) == len(tokens):
        return Vocabulary.from_spellings([str(token).encode(errors="surrogateescape") for token in tokens])
    ids = len(tokens) - len(MARKERS)
    if tokens != [*range(ids), *MARKERS]:
        raise ValueError("a model's vocab must be distinct strings, or else the ids from 0 and then <unk>, <s>, </s>")
    return IdVocabulary(np.ones(ids, np.uint8))


def _union(lexicons: Sequence[Lexicon]) -> tuple[Lexicon, list[Words]]:
    """The words that any can predict, and where each lexicon's words are among them."""
    if len({lexicon.holds_ids for lexicon in lexicons}) > 1:
        raise ValueError("some of the models hold text and some hold ids; train them all on the same tokens")
    for lexicon in lexicons:
        lexicon.check()
    pooled, order, mappings = pool(lexicons)
    chosen = np.zeros(len(order), np.bool_)
    for lexicon, mapping in zip(lexicons, mappings, strict=True):
        chosen[mapping[predictable(lexicon)]] = True
    union, renumbering = restricted(pooled, order, chosen)
    renumbering[~chosen] = union.unk
    return union, [renumbering[mapping] for mapping in mappings]

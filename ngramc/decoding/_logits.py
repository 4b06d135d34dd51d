"""Shallow fusion for transformers' `generate`, which needs only a callable, so nothing here imports it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._generation.distributions import Distributions
from .._runtime.checks import finite_number, whole_number
from .._runtime.types import Array, Token
from .._runtime.workers import thread_count
from .._text.subwords.tokenizer import Subwords
from ..model import Model

_IMPOSSIBLE = -99.0  # the log10 probability of what the model rules out, so that some token always remains


class LogitsProcessor:
    """Adds `weight` times the model's natural log probability to each token's score.

    The model is one of the tokenizer's ids, or has it as its `Subwords`. Its sentence starts after the first
    `prompt_length` tokens, and ends at `eos_token_id`.
    """

    def __init__(
        self,
        model: Model,
        weight: float,
        *,
        eos_token_id: int | Iterable[int],
        prompt_length: int = 0,
        threads: int | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"LogitsProcessor takes a Model, not a {type(model).__name__}; see Model.load")
        ends = eos_token_id if isinstance(eos_token_id, Iterable) else [eos_token_id]
        self._ends = [whole_number("eos_token_id", end, 0) for end in ends]
        self._model, self._weight = model, finite_number("weight", weight)
        self._prompt_length = whole_number("prompt_length", prompt_length, 0)
        self._threads = thread_count(threads)
        model._indexes()  # a model that cannot predict is an error now
        self._words = _words_by_id(model)
        self._layouts: dict[int, tuple[Distributions, list[Token]]] = {}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        """New scores, from a (rows, length) tensor of ids and a (rows, tokens) tensor of scores."""
        import torch

        if input_ids.ndim != 2 or scores.ndim != 2 or len(input_ids) != len(scores):
            raise ValueError(
                f"ids and scores need a row a sequence, not {tuple(input_ids.shape)} and {tuple(scores.shape)}"
            )
        if input_ids.shape[1] < self._prompt_length:
            raise ValueError(f"prompt_length is {self._prompt_length}, but the prompt has {input_ids.shape[1]} tokens")
        distributions, tokens = self._layout(scores.shape[1])
        first = max(self._prompt_length, input_ids.shape[1] - self._model.order + 1)
        start: list[Token] = ["<s>"] * (first == self._prompt_length)
        contexts = [
            start + [tokens[each] if 0 <= each < len(tokens) else "<unk>" for each in row]
            for row in input_ids[:, first:].tolist()
        ]
        base = scores.detach().cpu().float().contiguous().numpy()
        # Not in place, since `generate` may return the scores that it passed.
        fused = distributions.rows(self._model, contexts, self._threads, base, self._weight * math.log(10), _IMPOSSIBLE)
        return torch.from_numpy(fused).to(scores)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_layouts": {}}

    def _layout(self, width: int) -> tuple[Distributions, list[Token]]:
        """What writes rows of this width, and the token that each id stands for in a context."""
        if width not in self._layouts:
            vocabulary = self._model._vocabulary
            if (largest := max([*self._ends, *np.flatnonzero(self._words != vocabulary.unk)[-1:]], default=0)) >= width:
                raise ValueError(f"id {largest} is outside the {width} scores; use the tokenizer of the neural model")
            words = np.full(width, vocabulary.unk)
            words[: len(self._words)] = self._words[:width]
            spellings = vocabulary.tokens(0, vocabulary.size)
            tokens = [spellings[word] for word in words.tolist()]
            for end in self._ends:
                # A model that was trained with the end id in its sentences predicts that id, and only then </s>.
                if words[end] == vocabulary.unk or self._model.token_scores([tokens[end]], bos=False)[-1].length < 2:
                    words[end] = vocabulary.eos
                tokens[end] = "<s>"  # what follows is a new sentence
            self._layouts[width] = Distributions(self._model._indexes().predictor, words, True), tokens
        return self._layouts[width]


def _words_by_id(model: Model) -> Array:
    """The word index of each of the tokenizer's ids: <unk> for those that the model lacks, and for markers."""
    vocabulary = model._vocabulary
    if vocabulary.holds_ids:
        return np.array(model._indices(np.arange(vocabulary.size))[0], np.intp)
    if not isinstance(model.tokenizer, Subwords):
        raise ValueError(
            "this model's tokens are not a neural model's; train it on that tokenizer's ids, "
            'or with tokenizer=Subwords("tokenizer.json")'
        )
    words = map(vocabulary.find, model.tokenizer._segmenter.library.pieces())
    markers = (None, vocabulary.bos, vocabulary.eos)
    return np.array([vocabulary.unk if word in markers else word for word in words], np.intp)

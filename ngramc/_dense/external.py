"""A model from another library, behind the methods of `Model`."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._runtime.checks import whole_number
from .._runtime.types import Array, Floats
from .._text.block import TextRules
from .._text.id_vocabularies import IdVocabulary
from .base import DenseModel, Distributions
from .sentences import Sentences

_ROWS = 64  # of logits, normalised at a time


class ExternalModel(DenseModel):
    """A model over integer ids, such as a transformer.

    `logits(ids)` takes a list of ids, and returns an array with a row for each: the logits of the id after it.
    `bos` is the id that is read before every sentence, and `eos` the id that is reported as </s>. At most
    `context_size` ids are passed at once; a longer sentence is read in windows that overlap by half.
    """

    def __init__(self, logits: Callable[[list[int]], Any], *, bos: int, eos: int, context_size: int | None = None):
        self._logits, self._bos = logits, whole_number("bos", bos, 0)
        self._context_size = None if context_size is None else whole_number("context_size", context_size, 2)
        known = np.ones(self._call([self._bos]).shape[1], np.uint8)
        self._eos = whole_number("eos", eos, 0, len(known) - 1)
        known[self._eos] = 0
        super().__init__(IdVocabulary(known), TextRules())

    def __reduce__(self) -> tuple[Callable[..., "ExternalModel"], tuple[object, ...]]:
        return partial(type(self), bos=self._bos, eos=self._eos, context_size=self._context_size), (self._logits,)

    def __repr__(self) -> str:
        return f"<ngramc.interpolation.ExternalModel ids vocab={len(self.vocab):,}>"

    def _logprobs(self, sentences: Sentences) -> Floats:
        ids, unknown = sentences.words.copy(), sentences.words == self._vocabulary.unk
        ids[ids == self._vocabulary.eos], ids[unknown] = self._eos, self._bos
        nats = np.empty(len(ids))
        for part in sentences.slices():
            nats[part] = self._sentence_nats(ids[part])
        return np.where(unknown, -math.inf, nats / math.log(10))

    def _sentence_nats(self, targets: Array) -> Floats:
        inputs = [self._bos, *targets[:-1].tolist()]
        nats, done = np.empty(len(targets)), 0
        while done < len(targets):
            start = self._window_start(done)
            logits = self._call(inputs[start : start + (self._context_size or len(inputs))])[done - start :]
            for rows in np.split(logits, range(_ROWS, len(logits), _ROWS)):
                part = slice(done, done + len(rows))
                nats[part] = _log_softmax(rows)[np.arange(len(rows)), targets[part]]
                done = part.stop
        return nats

    def _distributions(self, opens: bool, history: list[int]) -> Distributions:
        vocabulary = self._vocabulary
        inputs = [self._bos, *(self._bos if word == vocabulary.unk else word for word in history)]
        while True:
            probabilities = np.zeros(vocabulary.size)
            logits = self._call(inputs[self._window_start(len(inputs) - 1) :])
            probabilities[: vocabulary.unk] = np.exp(_log_softmax(logits[-1:])[0])
            probabilities[[vocabulary.eos, self._eos]] = probabilities[self._eos], 0
            word = yield probabilities
            inputs.append(self._bos if word == vocabulary.unk else word)

    def _window_start(self, position: int) -> int:
        """Where the first window that holds a position begins."""
        if self._context_size is None or position < self._context_size:
            return 0
        stride = self._context_size // 2
        return ((position - self._context_size) // stride + 1) * stride

    def _call(self, ids: list[int]) -> Array:
        logits = _as_array(self._logits(ids))
        if logits.ndim != 2 or len(logits) != len(ids):
            raise ValueError(
                f"logits must return a row for each id, shape ({len(ids)}, vocabulary size), not {logits.shape}; "
                "drop the batch axis with [0]"
            )
        return logits


def _as_array(logits: Any) -> Array:
    # NumPy takes no tensor that is in bfloat16, is on a GPU or records gradients.
    if (torch := sys.modules.get("torch")) and isinstance(logits, torch.Tensor):
        logits = logits.detach().to("cpu", torch.promote_types(logits.dtype, torch.float32))
    return np.asarray(logits)


def _log_softmax(logits: Array) -> Floats:
    highest = logits.max(axis=1, keepdims=True)
    if not np.isfinite(highest).all():
        raise ValueError("logits returned NaN, +inf, or a row that is all -inf; if it runs in float16, try float32")
    shifted = np.subtract(logits, highest, dtype=np.float64)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))

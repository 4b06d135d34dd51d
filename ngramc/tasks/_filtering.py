"""Scores by which to keep or drop whole documents."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from .._runtime.types import Floats
from .._scoring.batches import framing, sentence_scores
from .._scoring.scorer import block_totals
from .._scoring.single_precision import block_float32_totals
from .._text.columns import Column
from .._text.documents import follows_a_pipeline, sentences_in
from ..model import Model
from ..results import perplexity_of
from ._batching import text_batches


def document_perplexities(model: Model, documents: Iterable[str], *, threads: int | None = None) -> Floats:
    """Each document's perplexity, as CCNet takes it (Wenzek et al. 2020). A null in a list or column has NaN.

    Every line, blank or not, is a sentence, and the log probabilities and tokens of all are summed. Under
    `Subwords(normalize=...)` the figure is that pipeline's: a document is one sentence, and it is rounded to a tenth.
    """

    def perplexities(batch: list[str]) -> Floats:
        figures = _perplexities(model, batch, threads)
        return figures.round(1) if follows_a_pipeline(model._rules) else figures  # thresholds are set on these

    return _each(documents, perplexities)


def cross_entropy_differences(
    model: Model, other: Model, documents: Iterable[str], *, threads: int | None = None
) -> Floats:
    """Each document's bits a token under `model`, less those under `other` (Moore and Lewis 2010).

    The lower it is, the more the document is like `model`'s text and unlike `other`'s.
    """

    def differences(batch: list[str]) -> Floats:
        with np.errstate(invalid="ignore"):  # NaN where both models give probability 0
            return np.log2(_perplexities(model, batch, threads)) - np.log2(_perplexities(other, batch, threads))

    return _each(documents, differences)


def _each(documents: Iterable[str], measure: Callable[[list[str]], Floats]) -> Floats:
    column = Column(documents) if isinstance(documents, list) else Column.of(documents)  # `datasets` maps over lists
    figures = np.concatenate([np.empty(0), *map(measure, text_batches(column or documents, "document"))])
    return column.spread(figures, math.nan) if column else figures


def _perplexities(model: Model, documents: list[str], threads: int | None) -> Floats:
    if not isinstance(model, Model):
        raise TypeError(f"documents are scored by an n-gram Model, not {type(model).__name__}; see Model.load")
    model._require_probabilities()
    sentences, firsts = sentences_in(documents, model._rules)
    totals = block_float32_totals if follows_a_pipeline(model._rules) else block_totals
    logprobs, tokens = sentence_scores(model, sentences, framing(bos=True, eos=True), threads, totals)
    return perplexity_of(np.add.reduceat(logprobs, firsts), np.add.reduceat(tokens, firsts))

"""Scores by which to keep or drop whole documents."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from .._runtime.types import Floats
from ..model import Model
from ..results import perplexity_of
from ._batching import text_batches


def document_perplexities(model: Model, documents: Iterable[str], *, threads: int | None = None) -> Floats:
    """Each document's perplexity, as CCNet takes it (Wenzek et al. 2020).

    Every line, blank or not, is a sentence, and the log probabilities and tokens of all are summed.
    """
    parts = [_perplexities(model, batch, threads) for batch in text_batches(documents, "document")]
    return np.concatenate([np.empty(0), *parts])


def cross_entropy_differences(
    model: Model, other: Model, documents: Iterable[str], *, threads: int | None = None
) -> Floats:
    """Each document's bits a token under `model`, less those under `other` (Moore and Lewis 2010).

    The lower it is, the more the document is like `model`'s text and unlike `other`'s.
    """
    with np.errstate(invalid="ignore"):  # NaN where both models give probability 0
        parts = [
            np.log2(_perplexities(model, batch, threads)) - np.log2(_perplexities(other, batch, threads))
            for batch in text_batches(documents, "document")
        ]
    return np.concatenate([np.empty(0), *parts])


def _perplexities(model: Model, documents: list[str], threads: int | None) -> Floats:
    if not isinstance(model, Model):
        raise TypeError(f"documents are scored by an n-gram Model, not {type(model).__name__}; see Model.load")
    # Documents of one line, with or without its end, need no splitting.
    if not any(("\n" in text and "\n" in text[:-1]) or "\r" in text for text in documents):
        return model.perplexity_batch(documents, threads=threads)
    model.perplexity_batch([])  # refuses a model whose scores are not probabilities
    lines = list(map(_lines, documents))
    scores = model.token_scores_batch(chain.from_iterable(lines), threads=threads)
    bounds = scores.offsets[np.cumsum([0, *map(len, lines)])]
    return perplexity_of(np.add.reduceat(scores.logprob, bounds[:-1]), np.diff(bounds))


def _lines(document: str) -> list[str]:
    # str.splitlines would also split at form feeds and the like, which end no line of a corpus.
    if "\r" in document:
        document = document.replace("\r\n", "\n").replace("\r", "\n")
    return document.removesuffix("\n").split("\n")

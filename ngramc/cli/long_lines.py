"""Score a very long line in windows, so that the scorer's buffers do not grow with it."""

from collections.abc import Iterator

import numpy as np

from .. import Model
from .._runtime.types import Array
from .._scoring.batches import window_summary
from .._text.long_lines import windows
from .unknowns import UnknownSample

Totals = tuple[Array, Array, Array]  # as from `line_totals`


def long_line_totals(model: Model, pieces: Iterator[str], markers: int, unknowns: UnknownSample) -> Totals:
    def sampled(piece: str) -> str:
        unknowns.add(piece)
        return piece

    logprob, tokens, oov = 0.0, 0, 0
    for window in windows(map(sampled, pieces), model._rules, model._vocabulary, markers, ""):
        totals, _, matches = window_summary(model, window, markers)
        logprob, tokens, oov = logprob + totals.logprob, tokens + sum(matches), oov + totals.oov
    return np.array([logprob]), np.array([tokens], np.int64), np.array([oov], np.int64)

"""Fit Jelinek-Mercer's weights by EM."""

import numpy as np

from .._runtime.errors import Option
from .._runtime.types import LEAD, Corpus, Floats, Indices
from .._stores.trie import NO_SLOT
from .._text.corpus import EmptyCorpusError, corpus_blocks
from .._text.encoder import AS_CORPUS, Encoder
from .statistics import Statistics

_SAMPLE_SIZE = 1 << 14  # training tokens left out; plenty for one weight an order
_MOST_ROUNDS = 200
_TOLERANCE = 1e-5
_WEIGHT_RANGE = (1e-6, 0.999)  # no order is lost, and unseen words keep some probability


def fit_weights(statistics: Statistics, heldout: Corpus | None) -> tuple[float, ...]:
    """The weights that best predict held-out text or, with none, training tokens that are left out."""
    if heldout is None:
        events, importance = _training_sample(statistics)
    else:
        events = _heldout_events(statistics, heldout)
        importance = np.ones(len(events))
    estimates, applies = _relative_frequencies(statistics, events, left_out=int(heldout is None))
    return _maximise(estimates, applies, importance, 1 / statistics.vocabulary_size)


def _training_sample(statistics: Statistics) -> tuple[Indices, Floats]:
    """Evenly spaced tokens, each as a row that it ends, padded on the left with NO_SLOT."""
    order = statistics.order
    step = max(int(statistics.unigram_counts(adjusted=False).to_array().sum()) // _SAMPLE_SIZE, 1)
    tables, marks = [], []
    for depth in range(order):
        rows, times = statistics.sample(depth, step)
        tables.append(np.full((len(rows), order), NO_SLOT, np.uint32))
        tables[-1][:, order - 1 - depth :] = rows
        marks.append(times)
    return np.concatenate(tables), np.concatenate(marks)


def _heldout_events(statistics: Statistics, heldout: Corpus) -> Indices:
    contents, order = statistics.contents, statistics.order
    encoder = Encoder(contents.vocabulary)
    blocks = corpus_blocks(heldout, contents.rules, contents.vocabulary, statistics.encoding)
    padding = np.full(order, NO_SLOT, np.uint32)
    stream = np.concatenate([padding, *(encoder.encode(block, AS_CORPUS) for block in blocks)])
    if len(stream) == order:
        raise EmptyCorpusError.of(Option("heldout"))
    rows = np.lib.stride_tricks.sliding_window_view(stream, order)
    rows = rows[rows[:, -1] < LEAD]
    before_lead = np.logical_or.accumulate(rows[:, :0:-1] >= LEAD, axis=1)[:, ::-1]
    rows &= np.uint32(LEAD - 1)
    rows[:, :-1][before_lead] = NO_SLOT
    return rows


def _relative_frequencies(statistics: Statistics, events: Indices, left_out: int) -> tuple[Floats, Floats]:
    """By depth, each event's c / C, and the share of its context's total that is listed: 0 if it was not seen."""
    order = statistics.order
    counts, totals, unlisted = np.zeros((3, order, len(events)))
    for depth in range(order):
        whole = np.flatnonzero(events[:, order - 1 - depth] != NO_SLOT)
        ngrams = events[whole, order - 1 - depth :]
        counts[depth, whole] = statistics.counts_of(ngrams)
        if depth == 0:
            totals[0] = statistics.unigram_counts(adjusted=False).to_array().sum()
            continue
        totals[depth, whole] = statistics.totals_after(ngrams[:, :-1])
        if statistics.contents.has_cutoff:
            unlisted[depth, whole] = np.maximum(statistics.counts_of(ngrams[:, :-1]) - totals[depth, whole], 0)
    listed = np.maximum(totals - left_out, 0)
    divisors = np.maximum(listed + unlisted, 1)
    return np.where(listed, counts - left_out, 0) / divisors, listed / divisors


def _maximise(estimates: Floats, applies: Floats, importance: Floats, uniform: float) -> tuple[float, ...]:
    order = len(estimates)
    weights = np.full(order, 0.5)
    mixed = np.empty_like(estimates)
    for _ in range(_MOST_ROUNDS):
        for depth in range(order):
            lower = mixed[depth - 1] if depth else uniform
            mixed[depth] = lower + weights[depth] * (estimates[depth] - applies[depth] * lower)
        previous, reaching = weights.copy(), importance
        for depth in reversed(range(order)):
            taken = reaching * (previous[depth] * estimates[depth] / mixed[depth])
            bypassing = (1 - applies[depth]) * ((mixed[depth - 1] if depth else uniform) / mixed[depth])
            if offered := (reaching * (1 - bypassing)).sum():
                weights[depth] = np.clip(taken.sum() / offered, *_WEIGHT_RANGE)
            reaching = reaching - taken
        if np.abs(weights - previous).max() < _TOLERANCE:
            break
    return tuple(weights.tolist())

"""How each estimator is put together from counts, a discounting for each order, and a rule for leftovers.

Formulas follow Chen and Goodman, "An Empirical Study of Smoothing Techniques for Language Modeling".
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .. import smoothing as methods
from .._stores.store import Fallback
from .discounting import Discounting
from .jelinek_mercer import fit_weights
from .probabilities import Leftover
from .statistics import Statistics

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)  # those of lmplz --discount_fallback
_FALLBACK_DISCOUNT = 0.75
_LEAST_DISCOUNT = 1e-6
_KATZ_EPSILON = 3e-6  # SRILM's


@dataclass(frozen=True)
class LmplzKneserNey(methods.Smoothing):
    """Modified Kneser-Ney with the options that only `ngramc lmplz` has."""

    name = methods.ModifiedKneserNey.name
    discount_fallback: tuple[float, ...] = FALLBACK_DISCOUNTS
    vocab_pad: int = 0
    interpolate_unigrams: bool = True
    limit_vocab: frozenset[str] | None = None  # an n-gram with any other word is pruned


@dataclass(frozen=True)
class Parameters:
    fitted: methods.Smoothing
    discounting: Sequence[Discounting]  # by depth
    leftover: Leftover = Leftover.INTERPOLATED
    fallback: Fallback = Fallback.BACKOFF
    fallback_value: float = 0.0
    adjusted: bool = False  # whether the counts are Kneser-Ney's
    vocab_pad: int = 0  # the unigrams' leftover is shared as if there were at least this many words
    leftover_to_unk: bool = False  # or <unk> takes it all


def parameters_for(smoothing: methods.Smoothing, statistics: Statistics) -> Parameters:
    parameters = _PARAMETERS[type(smoothing)](smoothing, statistics)
    return parameters if getattr(smoothing, "interpolate", True) else replace(parameters, leftover=Leftover.RESERVED)


def check_fits_order(smoothing: methods.Smoothing, order: int) -> None:
    for name in ("discount", "discounts", "weights"):
        _by_order(smoothing, name, order)


def _by_order(smoothing: methods.Smoothing, name: str, order: int) -> tuple[Any, ...]:
    """A parameter's value for each order, or () if it is to be fitted."""
    given = getattr(smoothing, name, None)
    if given is None:
        return ()
    if not isinstance(given[0] if name == "discounts" else given, tuple):
        return (given,) * order
    if len(given) != order:
        raise ValueError(f"{name} has values for {len(given)} orders; give one for all, or one each for {order}")
    return tuple(given)


def _modified_kneser_ney(
    smoothing: methods.ModifiedKneserNey, statistics: Statistics, fallback: tuple[float, ...] = FALLBACK_DISCOUNTS
) -> Parameters:
    triples = _by_order(smoothing, "discounts", statistics.order) or tuple(
        _estimated_discounts(t, 3, smoothing.interpolate) or fallback for t in statistics.histograms(adjusted=True)
    )
    return Parameters(replace(smoothing, discounts=triples), list(map(Discounting, triples)), adjusted=True)


def _lmplz(smoothing: LmplzKneserNey, statistics: Statistics) -> Parameters:
    parameters = _modified_kneser_ney(methods.ModifiedKneserNey(), statistics, smoothing.discount_fallback)
    return replace(parameters, vocab_pad=smoothing.vocab_pad, leftover_to_unk=not smoothing.interpolate_unigrams)


def _estimated_discounts(t: Sequence[int], number: int, interpolate: bool) -> tuple[float, ...]:
    """Chen and Goodman's equation 26, where t[k] n-grams have the count k; or () if there is too little data."""
    # Where t[k + 1] is 0 the discount is all of k, and only interpolation would give such n-grams any probability.
    if not all(t[1 : number + (1 if interpolate else 2)]):
        return ()
    y = t[1] / (t[1] + 2 * t[2])
    discounts = (y, *(k - (k + 1) * y * t[k + 1] / t[k] for k in range(2, number + 1)))
    return discounts if min(discounts) > _LEAST_DISCOUNT else ()


def _one_discount(smoothing: methods.KneserNey | methods.AbsoluteDiscounting, statistics: Statistics) -> Parameters:
    adjusted = isinstance(smoothing, methods.KneserNey)
    discounts = _by_order(smoothing, "discount", statistics.order) or tuple(
        (_estimated_discounts(t, 1, smoothing.interpolate) or [_FALLBACK_DISCOUNT])[0]
        for t in statistics.histograms(adjusted)
    )
    discounting = [Discounting([each]) for each in discounts]
    return Parameters(replace(smoothing, discount=discounts), discounting, adjusted=adjusted)


def _witten_bell(smoothing: methods.WittenBell, statistics: Statistics) -> Parameters:
    return Parameters(smoothing, [Discounting(per_type=1)] * statistics.order)


def _jelinek_mercer(smoothing: methods.JelinekMercer, statistics: Statistics) -> Parameters:
    weights = _by_order(smoothing, "weights", statistics.order) or fit_weights(statistics, smoothing.heldout)
    return Parameters(methods.JelinekMercer(weights), [Discounting(weight=each) for each in weights])


def _good_turing(smoothing: methods.GoodTuring, statistics: Statistics) -> Parameters:
    # As in SRILM, unigrams are not discounted.
    ratios = [
        [],
        *(_katz_ratios(t, smoothing.max_count) for t in statistics.histograms(adjusted=False)[1:]),
    ]
    return Parameters(smoothing, list(map(_katz, ratios)), Leftover.RESERVED)


def _katz(ratios: Sequence[float]) -> Discounting:
    discounts = [(1 - ratio) * count for count, ratio in enumerate(ratios, 1)]
    return Discounting([*discounts, 0], least_leftover=_KATZ_EPSILON)


def _katz_ratios(t: Sequence[int], max_count: int) -> list[float]:
    """Katz's d_r for r from 1, with SRILM's rules for too little data."""
    while max_count and not t[max_count + 1]:
        max_count -= 1
    if not t[1] or (cutoff := (max_count + 1) * t[max_count + 1] / t[1]) == 1:
        return []
    ratios = []
    for r in range(1, max_count + 1):
        turing = (r + 1) * t[r + 1] / (r * t[r]) if t[r] else math.inf
        ratio = (turing - cutoff) / (1 - cutoff)
        ratios.append(ratio if turing <= 1 and _KATZ_EPSILON < ratio <= 1 else 1.0)
    return ratios


def _additive(smoothing: methods.AddK | methods.Laplace, statistics: Statistics) -> Parameters:
    size = statistics.vocabulary_size
    k = smoothing.k if isinstance(smoothing, methods.AddK) else 1
    fallback = Fallback.ADDITIVE if statistics.order > 1 else Fallback.BACKOFF
    adders = [Discounting([-k], constant=k * size)] * statistics.order
    return Parameters(smoothing, adders, Leftover.UNIFORM, fallback, -math.log10(size))


def _maximum_likelihood(smoothing: methods.MLE, statistics: Statistics) -> Parameters:
    # A listed n-gram keeps exactly its relative frequency, so what a cut-off left out goes to the other words.
    leftover = Leftover.RESERVED if statistics.contents.has_cutoff else Leftover.INTERPOLATED
    return Parameters(smoothing, [Discounting()] * statistics.order, leftover)


def _stupid_backoff(smoothing: methods.StupidBackoff, statistics: Statistics) -> Parameters:
    relative = [Discounting()] * statistics.order
    penalty = math.log10(smoothing.alpha)
    return Parameters(smoothing, relative, Leftover.DISCARDED, Fallback.STUPID, penalty)


_PARAMETERS: dict[type[methods.Smoothing], Callable[[Any, Statistics], Parameters]] = {
    methods.ModifiedKneserNey: _modified_kneser_ney,
    LmplzKneserNey: _lmplz,
    methods.KneserNey: _one_discount,
    methods.AbsoluteDiscounting: _one_discount,
    methods.WittenBell: _witten_bell,
    methods.JelinekMercer: _jelinek_mercer,
    methods.GoodTuring: _good_turing,
    methods.AddK: _additive,
    methods.Laplace: _additive,
    methods.MLE: _maximum_likelihood,
    methods.StupidBackoff: _stupid_backoff,
}

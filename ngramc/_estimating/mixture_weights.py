"""The weights of a linear mixture of models: checked if given, or fitted by EM."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Set
from numbers import Real

import numpy as np

from .._runtime.errors import Message, Option
from .._runtime.types import Floats

_MOST_ROUNDS = 500
_TOLERANCE = 1e-6


def checked_weights(weights: Iterable[float], parts: int) -> tuple[float, ...]:
    """The weights, scaled to sum to 1."""
    is_list = isinstance(weights, Iterable) and not isinstance(weights, str | bytes | Mapping | Set)
    listed = list(weights) if is_list else []
    if not is_list or not all(isinstance(weight, Real) for weight in listed):
        raise TypeError(
            f"weights is a list with a number for each model, such as [0.7, 0.3], not {reprlib.repr(weights)}; "
            "to fit them on a corpus, pass it as heldout="
        )
    given = tuple(map(float, listed))
    if len(given) != parts or not all(0 <= weight < math.inf for weight in given) or not any(given):
        raise ValueError(
            Message(Option("weights"), f" must be {parts} numbers, none negative and not all 0, not {given}")
        )
    return tuple(weight / math.fsum(given) for weight in given)


def fit_weights(probabilities: Floats) -> tuple[float, ...]:
    """The likeliest weights, from each model's row of probabilities for the same held-out tokens."""
    probabilities = probabilities[:, probabilities.any(axis=0)]
    if not probabilities.size:
        raise ValueError(Message(Option("heldout"), " has no tokens that any of the models can predict"))
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(_MOST_ROUNDS):
        previous = weights
        weights = weights * (probabilities @ (1 / (weights @ probabilities))) / probabilities.shape[1]
        if np.abs(weights - previous).max() < _TOLERANCE:
            break
    return tuple((weights / weights.sum()).tolist())

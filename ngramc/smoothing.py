"""The estimators. Pass one, or its name, as `smoothing=`.

Parameters given by order list the unigrams first. `model.smoothing` holds the values that were fitted.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar

from ._runtime.checks import whole_number
from ._runtime.errors import Message, Remedy, Wording
from ._runtime.types import Corpus

__all__ = [
    "MLE",
    "NAMES",
    "AbsoluteDiscounting",
    "AddK",
    "GoodTuring",
    "JelinekMercer",
    "KneserNey",
    "Laplace",
    "Mixture",
    "ModifiedKneserNey",
    "Smoothing",
    "StupidBackoff",
    "WittenBell",
]


# Each method that `dataclass` generates slows start-up. So the base compares and prints for all, and a subclass that
# adds no parameter has no decorator.
@dataclass(frozen=True, eq=False, repr=False)
class Smoothing:
    """The base of every estimator."""

    name: ClassVar[str]

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(getattr(self, each.name) for each in fields(self) if each.hash is not False))

    def __repr__(self) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"

    def _check(self, parameter: str, allowed: str, test: Callable[[float], bool], by_order: bool) -> None:
        """Check a parameter, and freeze it as a float or a tuple of floats."""
        given = getattr(self, parameter)
        if given is None and by_order:
            return
        is_list = by_order and _is_list(given)
        values = tuple(given) if is_list else (given,)
        if not values or not all(_is_number(value) and test(value) for value in values):
            shape = "a number, or one for each order," if by_order else "a number"
            raise ValueError(f"{parameter} must be {shape} {allowed}, not {given!r}")
        object.__setattr__(self, parameter, tuple(map(float, values)) if is_list else float(given))


class MLE(Smoothing):
    """Maximum likelihood: c / C. A context that was never seen gives way to its longest seen suffix."""

    name = "mle"


@dataclass(frozen=True, eq=False, repr=False)
class AddK(Smoothing):
    """Lidstone's estimate: (c + k) / (C + kV), for any context."""

    name = "add-k"
    k: float = 0.1

    def __post_init__(self) -> None:
        self._check("k", "from 1e-100 to 1e100", lambda k: 1e-100 <= k <= 1e100, by_order=False)


class Laplace(Smoothing):
    """Add-k with k = 1."""

    name = "laplace"


@dataclass(frozen=True, eq=False, repr=False)
class GoodTuring(Smoothing):
    """Good-Turing discounts on counts up to `max_count`, with Katz backoff."""

    name = "good-turing"
    max_count: int = 7

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_count", whole_number("max_count", self.max_count, 1, 250))


@dataclass(frozen=True, eq=False, repr=False)
class _Interpolating(Smoothing):
    """With `interpolate=False`, only unseen words get a share of the order below, as in SRILM by default."""

    interpolate: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        if self.interpolate not in (True, False):
            raise ValueError(f"interpolate must be True or False, not {self.interpolate!r}")
        object.__setattr__(self, "interpolate", bool(self.interpolate))

    def _check_leaves_some(self, discounts_and_counts: Iterable[tuple[float, int]]) -> None:
        if not self.interpolate and any(discount == count for discount, count in discounts_and_counts):
            raise ValueError("with interpolate=False a discount must be below its count, or seen n-grams get nothing")


class WittenBell(_Interpolating):
    """Interpolation, weighted by how many distinct words follow a context."""

    name = "witten-bell"


@dataclass(frozen=True, eq=False, repr=False)
class _OneDiscount(_Interpolating):
    """One discount for all orders, or one for each."""

    discount: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("discount", "above 0 and at most 1", lambda discount: 0 < discount <= 1, by_order=True)
        given: Any = self.discount
        self._check_leaves_some((discount, 1) for discount in (given if _is_list(given) else [given]))


class AbsoluteDiscounting(_OneDiscount):
    """Interpolation, with `discount` taken from each count. It is estimated if not given."""

    name = "absolute"


class KneserNey(_OneDiscount):
    """Absolute discounting in which the lower orders count distinct preceding words."""

    name = "kneser-ney"


@dataclass(frozen=True, eq=False, repr=False)
class ModifiedKneserNey(_Interpolating):
    """Kneser-Ney with discounts for counts of 1, 2 and more: one triple, one for each order, or estimated."""

    name = "modified-kneser-ney"
    discounts: Sequence[float] | Sequence[Sequence[float]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given: Any = self.discounts
        if given is None:
            return
        by_order = _is_list(given) and len(given) > 0 and all(map(_is_list, given))
        triples = given if by_order else [given]
        if not all(map(_is_discount_triple, triples)):
            raise ValueError(
                "discounts must be three numbers above 0 and at most 1, 2 and 3, "
                f"or such a triple for each order, not {given!r}"
            )
        frozen = tuple(tuple(map(float, triple)) for triple in triples)
        self._check_leaves_some(pair for triple in frozen for pair in zip(triple, (1, 2, 3), strict=True))
        object.__setattr__(self, "discounts", frozen if by_order else frozen[0])


@dataclass(frozen=True, eq=False, repr=False)
class JelinekMercer(Smoothing):
    """Each order's c / C, with its weight, plus the order below with the rest.

    Without `weights` they are fitted by EM: on the corpus `heldout`, or else by leaving out each training
    token in turn.
    """

    name = "jelinek-mercer"
    weights: float | Sequence[float] | None = None
    heldout: Corpus | None = field(default=None, repr=False, hash=False)

    def __post_init__(self) -> None:
        if self.weights is not None and self.heldout is not None:
            raise ValueError("give either weights or heldout, from which they are fitted")
        self._check("weights", "of at least 0 and below 1", lambda weight: 0 <= weight < 1, by_order=True)


@dataclass(frozen=True, eq=False, repr=False)
class StupidBackoff(Smoothing):
    """c / C of the longest match, times `alpha` for each word of context dropped. Not probabilities."""

    name = "stupid-backoff"
    alpha: float = 0.4

    def __post_init__(self) -> None:
        self._check("alpha", "above 0 and at most 1", lambda alpha: 0 < alpha <= 1, by_order=False)


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Smoothing):
    """How `Model.mix` weighted its models, in the order given. Nothing can be trained with it."""

    name = "mixture"
    weights: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(self.weights))
        self._check("weights", "from 0 to 1", lambda weight: 0 <= weight <= 1, by_order=True)


_BY_NAME: dict[str, type[Smoothing]] = {
    kind.name: kind
    for kind in (
        ModifiedKneserNey,
        KneserNey,
        WittenBell,
        AbsoluteDiscounting,
        GoodTuring,
        JelinekMercer,
        StupidBackoff,
        AddK,
        Laplace,
        MLE,
    )
}
NAMES = tuple(_BY_NAME)
# In lower case and without separators.
_SPELLINGS = {
    **{name.replace("-", ""): name for name in NAMES},
    **dict.fromkeys(["katz", "katzbackoff"], GoodTuring.name),
    "addone": Laplace.name,
    "add1": Laplace.name,
    "lidstone": AddK.name,
    "absolutediscounting": AbsoluteDiscounting.name,
    "maximumlikelihood": MLE.name,
}


def standard_name(name: str) -> str | None:
    """The one of NAMES that a name such as "Katz" or "kneser_ney" stands for."""
    return _SPELLINGS.get("".join(filter(str.isalnum, name)).lower())


def resolve(smoothing: str | Smoothing, **parameters: Any) -> Smoothing:
    """The estimator that a name stands for. Only a name with parameters, as in a file, gives a Mixture."""
    is_own = type(smoothing).__module__.startswith("ngramc.")  # a caller's subclass has no formula
    if isinstance(smoothing, Smoothing) and is_own and getattr(smoothing, "name", None) in _BY_NAME:
        return smoothing
    if isinstance(smoothing, str) and (name := standard_name(smoothing)):
        return _BY_NAME[name](**parameters)
    if isinstance(smoothing, Mixture):
        raise ValueError("a Mixture is not an estimator; train each model, then use Model.mix(models, weights)")
    if parameters and smoothing == Mixture.name:
        return Mixture(**parameters)
    objects = Wording(", or pass an object from ngramc.smoothing, such as AddK(0.1)")
    raise ValueError(Message(f"unknown smoothing {smoothing!r}", Remedy(f"; choose from {', '.join(NAMES)}", objects)))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_list(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _is_discount_triple(triple: Any) -> bool:
    return (
        _is_list(triple)
        and len(triple) == 3
        and all(_is_number(discount) and 0 < discount <= count for count, discount in enumerate(triple, 1))
    )

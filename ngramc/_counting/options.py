"""Training's options, checked before any text is read."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from .._runtime.base import ORDER_LIMIT
from .._runtime.checks import whole_number
from .._runtime.errors import Message, Option, Wording
from .._runtime.types import Token
from .._stores.contents import VocabularyKind

COUNT_LIMIT = 2**63


def checked_order(order: int) -> int:
    return whole_number("order", order, 1, ORDER_LIMIT)


def check_total_count(total: float) -> None:
    if total >= COUNT_LIMIT:
        raise ValueError("the counts add up to 2**63 or more; scale them down")


def prune_thresholds(prune: int | Iterable[int] | None, order: int) -> tuple[int, ...]:
    """One threshold for each order; the last one given repeats."""
    if prune is None:
        return (0,) * order
    values = prune if isinstance(prune, Iterable) else [prune]
    given = [whole_number("each threshold of prune", value, 0, COUNT_LIMIT) for value in values]
    if not 1 <= len(given) <= order or any(later < earlier for earlier, later in pairwise(given)):
        rule = Message(f" takes 1 to {order} thresholds that never decrease, such as ", Wording("(0, 1, 1)", "0 1 1"))
        raise ValueError(Message(Option("prune"), rule, f", not {prune!r}"))
    return (*given, *[given[-1]] * (order - len(given)))


@dataclass(frozen=True)
class VocabularyLimits:
    listed: tuple[Token, ...] | None = None
    min_count: int = 1
    max_size: int | None = None  # words, not counting the markers

    @classmethod
    def checked(cls, vocab: Iterable[Token] | None, min_count: int, max_vocab: int | None) -> "VocabularyLimits":
        if vocab is not None and (isinstance(vocab, str | bytes) or not isinstance(vocab, Iterable)):
            raise TypeError("vocab is a collection of tokens; for a file, pass Path(name).read_text().split()")
        listed = None if vocab is None else tuple(vocab)
        if listed == ():
            raise ValueError("vocab is empty, so every token would be <unk>; leave it out to keep them all")
        return cls(
            listed,
            whole_number("min_count", min_count, 1),
            None if max_vocab is None else whole_number("max_vocab", max_vocab, 1),
        )

    @property
    def needs_frequencies(self) -> bool:
        return self.min_count > 1 or self.max_size is not None

    @property
    def kind(self) -> VocabularyKind:
        return "trimmed" if self.needs_frequencies else "open" if self.listed is None else "closed"

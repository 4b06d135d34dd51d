"""The one formula of which every estimator is a case."""

from collections.abc import Sequence
from dataclasses import dataclass

TABLE_SIZE = 256


@dataclass(frozen=True)
class Discounting:
    """How a context's counts become shares of its probability.

    With c a word's count, C the context's total, T its number of distinct words, and R how often it was
    followed by words that a table with a cut-off does not list:

        share = weight * (c - discount(c)) / (C + R + per_type * T + constant)

    and a word that was not seen has none. The rest of the probability is left over.
    """

    discounts: Sequence[float] = (0.0,)  # for counts of 1, 2, ...; the last serves all larger ones
    weight: float = 1.0
    per_type: float = 0.0
    constant: float = 0.0
    least_leftover: float = 0.0  # a context that would leave less divides by one more

    def table(self) -> list[float]:
        return [0.0, *self.discounts, *[self.discounts[-1]] * TABLE_SIZE][:TABLE_SIZE]

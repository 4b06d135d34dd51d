"""What `Model.explain` returns, and how it is shown."""

import html
from dataclasses import dataclass
from typing import NamedTuple

from ._runtime.display import table, visible
from ._runtime.types import Token

_RULE = "Each row's prob is its share, plus its backoff times the prob of the row above."


class ExplanationRow(NamedTuple):
    """The token's probability at one order. Order 0 is an even share among the words; what a row lacks is None."""

    order: int
    context: tuple[Token, ...]
    raw: int | None  # how often the token followed the context
    adjusted: int | None  # the count that the estimator uses; only Kneser-Ney's differs
    discount: float | None
    divisor: float | None  # the context's total of adjusted counts, plus whatever the estimator adds
    share: float  # the probability that this order gives by itself
    backoff: float  # the weight of the order below; 0 if the token takes nothing from it
    prob: float
    contribution: float  # the share, times the backoffs of all the higher orders


@dataclass(frozen=True, repr=False)
class Explanation:
    """How a probability comes about, from the lowest order up. The rows' contributions add up to `prob`."""

    token: Token  # as the model sees it: normalised, or <unk>
    context: tuple[Token, ...]  # likewise, and only as much as the model's order uses
    prob: float
    rows: tuple[ExplanationRow, ...]
    method: str

    def __repr__(self) -> str:
        cells = self._cells()
        return "\n".join([self._title(), table(cells, "><" + ">" * (len(cells[0]) - 2)), _RULE])

    def _repr_html_(self) -> str:
        def text(cell: str) -> str:
            return html.escape(visible(cell)).replace("$", "<span>$</span>")  # else notebooks would typeset $...$

        header, *body = self._cells()
        rows = ["".join(f"<th>{name}</th>" for name in header)]
        rows += ["".join(f"<td>{text(cell)}</td>" for cell in cells) for cells in body]
        grid = "".join(f"<tr>{row}</tr>" for row in rows)
        start = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{start}<p>{text(self._title())}</p><table>{grid}</table><p>{html.escape(_RULE)}</p></div>"

    def _title(self) -> str:
        given = f" | {_written(self.context)}" if self.context else ""
        return visible(f"P({_written((self.token,))}{given}) = {self.prob:.6g}, by {self.method}")

    def _cells(self) -> list[list[str]]:
        """The header and the rows, without columns that are empty."""
        columns = zip(ExplanationRow._fields, zip(*self.rows, strict=True), strict=True)
        shown = [[name, *map(_cell, values)] for name, values in columns if set(values) != {None}]
        return list(map(list, zip(*shown, strict=True)))


def _written(tokens: tuple[Token, ...]) -> str:
    return " ".join(repr(token) if " " in str(token) else str(token) for token in tokens)


def _cell(value: tuple[Token, ...] | float | None) -> str:
    if value is None or isinstance(value, tuple):
        return _written(value or ())
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"

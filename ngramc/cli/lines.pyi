from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from .._runtime.types import Array
from .._scoring.scorer import Scorer

def line_totals(model: Scorer, text: str | list[str], framing: int) -> tuple[Array, Array, Array]: ...
def format_totals(totals: tuple[Array, Array, Array], has_perplexity: bool, as_json: bool) -> bytes: ...
def with_tokens(
    model: Scorer,
    totals: bytes,
    records: Iterable[list[str]],
    framing: int,
    as_json: bool,
    escaped: Callable[[str], bytes],
    keeps_utf8: bool,
) -> bytes: ...
def line_starts(data: bytes, count: int, lf: bytes, cr: bytes) -> NDArray[np.intp]: ...
def chosen_lines(data: bytes, starts: NDArray[np.intp], keep: NDArray[np.bool_]) -> bytes: ...

"""Read a column of Arrow, polars, pandas or `datasets`, without importing any of them."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from .._runtime.types import Array

_SLICE = 4096  # rows


def is_table(sentences: object) -> bool:
    return hasattr(sentences, "columns") or hasattr(sentences, "column_names")


class Column:
    """Iterates over the values that are not null, a slice at a time, and notes where the nulls were."""

    def __init__(self, column: Any, notes_nulls: bool = True) -> None:
        self._column, self._notes_nulls = column, notes_nulls
        self._nulls: list[int] = []  # for each, the number of values before it

    @classmethod
    def of(cls, sentences: object, notes_nulls: bool = True) -> "Column | None":
        if isinstance(sentences, Column):
            return sentences
        is_column = _library(sentences) in ("pyarrow", "polars", "pandas", "datasets") and not is_table(sentences)
        return cls(sentences, notes_nulls) if is_column else None

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._values())

    def _values(self) -> Iterator[list[Any]]:
        rows = 0
        for part in _slices(self._column):
            values = [value for value in part if value is not None]
            if self._notes_nulls and len(values) < len(part):
                nulls = (row for row, value in enumerate(part, rows) if value is None)
                self._nulls += [row - earlier for earlier, row in enumerate(nulls, len(self._nulls))]
            rows += len(part)
            yield values

    def spread(self, results: Array, null: float) -> Array:
        """A result for each row, from those for the values."""
        return np.insert(results, self._nulls, null) if self._nulls else results


def without_nulls(sentences: Any) -> Any:
    """A column's values, or anything else as it is."""
    return Column.of(sentences, notes_nulls=False) or sentences


def _library(column: object) -> str:
    return type(column).__module__.partition(".")[0]


def _slices(column: Any) -> Iterator[list[Any]]:
    library = _library(column)
    if not hasattr(column, "__len__"):  # a streamed data set
        yield from ([value] for value in column)
        return
    for start in range(0, len(column), _SLICE):
        part = getattr(column, "iloc", column)[start : start + _SLICE]
        if library == "pandas":
            values = part.to_numpy(object, copy=True)
            values[np.asarray(part.isna())] = None
            yield values.tolist()
        else:
            yield part.to_pylist() if library == "pyarrow" else part.to_list() if library == "polars" else part

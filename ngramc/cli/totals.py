"""The line with which `filter` ends."""

import math

import numpy as np

from .._runtime.errors import Message, cause_of
from .._runtime.types import Floats
from .measures import Measured


class Totals:
    """`parts` has a name for each output of records, which is "" if there is only one."""

    def __init__(self, figure: str, parts: list[str]) -> None:
        self._figure, self._parts = figure, parts
        self._records = self._bad = self._without_text = 0
        self._first_fault: Message | None = None
        self._kept, self._highest = [0] * len(parts), [math.nan] * len(parts)

    def count(self, measured: Measured) -> None:
        self._records += len(measured.figures)
        self._bad += int(np.count_nonzero(measured.is_bad))
        self._without_text += int(np.count_nonzero(np.isnan(measured.figures) & ~measured.is_bad))
        self._first_fault = self._first_fault or measured.first_fault

    def count_kept(self, part: int, figures: Floats) -> None:
        self._kept[part] += len(figures)
        self._highest[part] = float(np.fmax.reduce(figures, initial=self._highest[part]))

    def check(self) -> None:
        """A wrong field or encoding is a mistake, and not a file of bad records."""
        if self._bad and self._bad + self._without_text == self._records:
            raise ValueError(Message("no record can be read; the first: ", self._first_fault))

    def line(self) -> str:
        done = f"Kept {sum(self._kept):,} of" if self._parts else "Read"
        clauses = [f"{done} {self._records:,} records"]
        for part, kept, highest in zip(self._parts, self._kept, self._highest, strict=True):
            if not math.isnan(highest):
                clauses.append((f"{part} {kept:,}, " if part else "") + f"{self._figure} up to {highest:.8g}")
        if self._without_text:
            clauses.append(f"{self._without_text:,} had no text")
        if self._first_fault:
            clauses.append(f"skipped {self._bad:,} bad (the first: {cause_of(ValueError(self._first_fault))})")
        return "; ".join(clauses)

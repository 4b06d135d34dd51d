"""The shapes that callers may pass, and those of the arrays that go to and from the core."""

import os
from collections.abc import Iterable, Sequence
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Token: TypeAlias = str | int
Sentence: TypeAlias = str | Sequence[str] | Sequence[int] | Sequence[Token] | NDArray[Any]
FilePath: TypeAlias = str | os.PathLike[str]
Corpus: TypeAlias = FilePath | IO[str] | IO[bytes] | Iterable[Sentence] | Iterable[os.PathLike[str]]

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.uint32]
Floats: TypeAlias = NDArray[np.float64]

LEAD = 1 << 31  # set in the slot that opens each sentence of a stream of words; see base.pxd

from collections.abc import Sequence
from typing import final

from .._runtime.types import Array, Sentence
from .._scoring.scorer import Scorer, State
from .prediction import Predictor

@final
class Distributions:
    def __new__(cls, predictor: Predictor, words: Array, log: bool) -> Distributions: ...
    def rows(
        self,
        scorer: Scorer,
        contexts: Sequence[Sentence | State],
        threads: int | None,
        base: Array | None = None,
        weight: float = 1,
        floor: float = ...,
    ) -> Array: ...

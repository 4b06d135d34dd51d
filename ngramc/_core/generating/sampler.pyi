from typing import Any, final

from ..._generation.options import SamplingOptions
from ..._types import Sentence
from ..scoring.scorer import Scorer
from .ranking import Ranker
from .spelling import Speller
from .tiers import Runs

@final
class Tempered:
    def __new__(cls, runs: Runs, temperature: float) -> Tempered: ...

@final
class Sampler:
    def __new__(
        cls, ranker: Ranker, tempered: Tempered, speller: Speller, options: SamplingOptions, seen_only: bool
    ) -> Sampler: ...
    def sample(
        self,
        scorer: Scorer,
        prompt: Sentence,
        bos: bool,
        seed: int,
        first: int,
        count: int,
        stop_flag: bytearray | None = None,
    ) -> list[Any]: ...

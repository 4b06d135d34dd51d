from typing import Any, final

from .._runtime.types import Sentence
from .._scoring.scorer import Scorer
from .detokenizer import Detokenizer
from .options import SamplingOptions
from .prediction import Ranker
from .successors import Successors

@final
class AliasTables: ...

@final
class Tempered:
    def __new__(cls, successors: Successors, temperature: float) -> Tempered: ...

@final
class Sampler:
    def __new__(
        cls, ranker: Ranker, tempered: Tempered, detokenizer: Detokenizer, options: SamplingOptions, seen_only: bool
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

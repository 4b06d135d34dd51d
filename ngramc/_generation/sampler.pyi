from typing import Any, final

from .._runtime.types import Sentence
from .._scoring.scorer import Scorer
from .detokenizer import Detokenizer
from .options import SamplingOptions
from .prediction import Ranker
from .single_calls import BaseSampler
from .successors import Successors

@final
class TemperatureTables:
    def __new__(cls, successors: Successors, temperature: float) -> TemperatureTables: ...

@final
class Sampler(BaseSampler):
    def __new__(
        cls,
        ranker: Ranker,
        tables: TemperatureTables,
        detokenizer: Detokenizer,
        options: SamplingOptions,
        seen_only: bool,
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

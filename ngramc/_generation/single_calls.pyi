from typing import Any

from typing_extensions import disjoint_base

from .._runtime.types import Sentence, Token
from .._scoring.scorer import Scorer
from ..results import Continuation
from .indexes import Indexes
from .prediction import Predictor

@disjoint_base
class BasePredictor: ...

@disjoint_base
class BaseSampler: ...

@disjoint_base
class BaseIndexes:
    def __init__(self, predictor: Predictor) -> None: ...
    @property
    def predictor(self) -> Predictor: ...

@disjoint_base
class SingleCalls(Scorer):
    @property
    def _built_indexes(self) -> Indexes | None: ...
    def _keep_indexes(self, indexes: Indexes) -> Indexes: ...
    def _predict(self, prompt: Sentence, bos: bool, k: int, prefix: str) -> list[tuple[Token, float]]: ...
    def _sample(self, prompt: Sentence, bos: bool, seed: int, options: tuple[Any, ...]) -> Continuation: ...

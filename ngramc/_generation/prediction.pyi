from typing import final

from .._runtime.types import Floats, Sentence, Token
from .._scoring.scorer import Scorer
from .._text.block import Block
from .single_calls import BasePredictor
from .successors import Successors

@final
class Ranker:
    def __new__(cls, successors: Successors) -> Ranker: ...

@final
class CumulativeWeights: ...

@final
class Predictor(BasePredictor):
    def __new__(cls, ranker: Ranker) -> Predictor: ...
    def distribution(self, scorer: Scorer, sentence: Sentence) -> Floats: ...
    def among(self, scorer: Scorer, context: Sentence, k: int, first: int, count: int) -> list[tuple[Token, float]]: ...
    def hits(self, scorer: Scorer, block: Block, k: int) -> tuple[int, int]: ...

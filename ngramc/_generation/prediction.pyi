from typing import final

from .._runtime.types import Floats, Sentence, Token
from .._scoring.scorer import Scorer
from .._text.block import Block
from .successors import Successors

@final
class Ranker:
    def __new__(cls, successors: Successors) -> Ranker: ...

@final
class CumulativeWeights: ...

@final
class Predictor:
    def __new__(cls, ranker: Ranker) -> Predictor: ...
    def distribution(self, scorer: Scorer, sentence: Sentence) -> Floats: ...
    def predict(
        self, scorer: Scorer, prompt: Sentence, bos: bool, k: int, first: int, count: int, eos: bool
    ) -> list[tuple[Token, float]]: ...
    def hits(self, scorer: Scorer, block: Block, k: int) -> tuple[int, int]: ...

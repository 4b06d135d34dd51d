from typing import final

from ..._types import Floats, Sentence, Token
from ..scoring.scorer import Scorer
from ..text.block import Block
from .ranking import Ranker

@final
class Predictor:
    def __new__(cls, ranker: Ranker) -> Predictor: ...
    def distribution(self, scorer: Scorer, sentence: Sentence) -> Floats: ...
    def predict(
        self, scorer: Scorer, prompt: Sentence, bos: bool, k: int, first: int, count: int, eos: bool
    ) -> list[tuple[Token, float]]: ...
    def hits(self, scorer: Scorer, block: Block, k: int) -> tuple[int, int]: ...

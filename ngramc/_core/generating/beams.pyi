from typing import Any

from ..._types import Sentence
from ..scoring.scorer import Scorer
from .prediction import Predictor
from .spelling import Speller

def search(
    predictor: Predictor,
    speller: Speller,
    scorer: Scorer,
    prompt: Sentence,
    bos: bool,
    width: int,
    max_tokens: int,
    length_penalty: float,
) -> list[tuple[Any, float]]: ...

from typing import Any

from .._runtime.types import Sentence
from .._scoring.scorer import Scorer
from .detokenizer import Detokenizer
from .prediction import Predictor

def search(
    predictor: Predictor,
    detokenizer: Detokenizer,
    scorer: Scorer,
    prompt: Sentence,
    bos: bool,
    width: int,
    max_tokens: int,
    length_penalty: float,
) -> list[tuple[Any, float]]: ...

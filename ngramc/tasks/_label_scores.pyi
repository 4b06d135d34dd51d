from .._runtime.types import Array, Floats
from .._scoring.scorer import Scorer
from .._text.block import Block

def label_scores(
    joint: Scorer, block: Block, level_starts: Array, weight_starts: Array, weights: Array, unknown_logprobs: Floats
) -> tuple[Floats, Array]: ...

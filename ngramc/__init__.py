"""N-gram language models: train, score, predict and sample."""

from . import smoothing
from ._core.scorer import State
from .model import Model
from .results import Evaluation, TokenScore, TokenScores
from .text import ngrams, prose

__version__ = "0.1.0"
__all__ = ["Evaluation", "Model", "State", "TokenScore", "TokenScores", "ngrams", "prose", "smoothing"]

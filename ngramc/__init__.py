"""N-gram language models: train, score, predict and sample."""

from importlib import import_module
from types import ModuleType

from . import smoothing
from ._core.scorer import State
from .model import Model
from .results import Evaluation, TokenScore, TokenScores
from .text import ngrams, prose

__version__ = "0.1.0"
__all__ = ["Evaluation", "Model", "State", "TokenScore", "TokenScores", "ngrams", "prose", "smoothing"]

_LOADED_ON_USE = ("distributed", "interpolation", "kenlm", "neural", "plot", "tasks")


def __getattr__(name: str) -> ModuleType:
    if name in _LOADED_ON_USE:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""N-gram language models: train, score, predict and sample."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = [
    "Evaluation",
    "Explanation",
    "Model",
    "State",
    "Subwords",
    "TokenScore",
    "TokenScores",
    "ngrams",
    "prose",
    "smoothing",
]

# Everything loads on first use, so that the command can settle how NumPy starts.
_MODULES = ("decoding", "distributed", "interpolation", "kenlm", "neural", "plot", "smoothing", "tasks")
_HOMES = {
    "Evaluation": "results",
    "Explanation": "explanation",
    "Model": "model",
    "State": "_scoring.scorer",
    "Subwords": "_text.subwords.tokenizer",
    "TokenScore": "results",
    "TokenScores": "results",
    "ngrams": "text",
    "prose": "text",
}

if TYPE_CHECKING:
    from . import smoothing
    from ._scoring.scorer import State
    from ._text.subwords.tokenizer import Subwords
    from .explanation import Explanation
    from .model import Model
    from .results import Evaluation, TokenScore, TokenScores
    from .text import ngrams, prose


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return globals().setdefault(name, getattr(import_module(f"{__name__}.{_HOMES[name]}"), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""Mix models of any kind token by token, and bring in models from other libraries. Needs no PyTorch."""

from ._dense.external import ExternalModel
from ._dense.mixture import Interpolation
from ._dense.protocol import LanguageModel

__all__ = ["ExternalModel", "Interpolation", "LanguageModel"]

"""An LSTM language model to compare and to mix with n-gram models. Needs the extra `neural`."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'{error}; ngramc.neural needs PyTorch: pip install "ngramc[neural]"', name=error.name
    ) from error

from ..interpolation import ExternalModel, Interpolation, LanguageModel
from ._fitting import Epoch
from ._model import LSTMModel

__all__ = ["Epoch", "ExternalModel", "Interpolation", "LSTMModel", "LanguageModel"]

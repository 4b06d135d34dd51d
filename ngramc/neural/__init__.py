"""An LSTM language model to compare and to mix with n-gram models. Needs the extra `neural`."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError("No module named 'torch'; ngramc.neural needs it: pip install torch", name="torch")

from ..interpolation import ExternalModel, Interpolation, LanguageModel
from ._fitting import Epoch
from ._model import LSTMModel

__all__ = ["Epoch", "ExternalModel", "Interpolation", "LSTMModel", "LanguageModel"]

"""An LSTM in the native file's envelope: a JSON description and plain arrays, under a checksum."""

from typing import Any, BinaryIO

import numpy as np
import torch

from .._counting.vocabulary import predictable
from .._formats import container, native, stored_rules
from .._runtime.types import Array
from .._runtime.workers import Workers
from .._text.block import TextRules
from .._text.vocabulary import Vocabulary
from ._fitting import Epoch
from ._network import Network

_LAYOUT = "lstm"
_WEIGHTS = "weights."


def write(
    file: BinaryIO, network: Network, vocabulary: Vocabulary, rules: TextRules, history: tuple[Epoch, ...]
) -> None:
    description = {"layout": _LAYOUT, **stored_rules.description(rules), "history": history}
    weights = {_WEIGHTS + name: tensor.float().cpu().numpy() for name, tensor in network.state_dict().items()}
    container.write(file, description, native.vocabulary_arrays(vocabulary) | stored_rules.arrays(rules) | weights)


def read(data: bytes, name: str) -> tuple[Network, Vocabulary, TextRules, tuple[Epoch, ...]]:
    if data.startswith(container.MAGIC):
        with native.reporting_damage(name), Workers() as workers:
            envelope = container.Container.read(np.frombuffer(data, np.uint8))
            if envelope.description["layout"] == _LAYOUT:
                envelope.verify(workers)
                return _parts(envelope.description, envelope.arrays)
    raise ValueError(f"{name} was not saved by LSTMModel.save; open an n-gram model with Model.load")


def _parts(
    description: dict[str, Any], arrays: dict[str, Array]
) -> tuple[Network, Vocabulary, TextRules, tuple[Epoch, ...]]:
    # Copied, so that the file's bytes can be freed.
    vocabulary = native.read_vocabulary({name: array.copy() for name, array in arrays.items() if _WEIGHTS not in name})
    vocabulary.check()
    weights = {
        name.removeprefix(_WEIGHTS): torch.tensor(array, dtype=torch.float32)
        for name, array in arrays.items()
        if name.startswith(_WEIGHTS)
    }
    layers = sum(name.startswith("lstm.weight_hh") for name in weights)
    embedding, hidden = weights["embedding.weight"].shape[1], weights["output.weight"].shape[1]
    try:
        with torch.device("meta"):  # allocates nothing, and draws no random numbers
            network = Network(int(predictable(vocabulary).sum()), embedding, hidden, layers)
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise ValueError("its parts do not match") from error
    rules = stored_rules.read(description, arrays)
    return network, vocabulary, rules, tuple(Epoch(*epoch) for epoch in description["history"])

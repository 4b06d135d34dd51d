"""The network, and how to run it over many sequences. It knows tokens only as row numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .._runtime.types import Array, Floats

Memory = tuple[Tensor, Tensor]

_PADDING = -1
_SCORING_TOKENS = 4096  # in one call of the network,
_SCORING_LOGITS = 1 << 24  # or fewer, if the vocabulary is large


class Network(nn.Module):
    """Predicts `size` tokens, and reads two more: `sentence_start`, and `no_context` for a start elsewhere."""

    def __init__(self, size: int, embedding: int, hidden: int, layers: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.size, self.sentence_start, self.no_context = size, size, size + 1
        self.embedding = nn.Embedding(size + 2, embedding)
        self.lstm = nn.LSTM(embedding, hidden, layers, dropout=dropout if layers > 1 else 0.0)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, size)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def forward(self, inputs: Array, memory: Memory | None = None) -> tuple[Tensor, Memory]:
        """Logits for the token after each input. Time is the first axis."""
        states, after = self.lstm(self.embedding(torch.as_tensor(inputs, device=self.device)), memory)
        return self.output(self.dropout(states)), after

    def losses(self, logits: Tensor, targets: Array) -> Tensor:
        """The negative natural log probability of each target; 0 for padding."""
        wanted = torch.as_tensor(targets, device=self.device).flatten()
        losses = nn.functional.cross_entropy(logits.flatten(0, 1), wanted, ignore_index=_PADDING, reduction="none")
        return losses.view(targets.shape)

    @property
    def scoring_tokens(self) -> int:
        return max(1, min(_SCORING_TOKENS, _SCORING_LOGITS // self.size))


@dataclass(frozen=True)
class Sequences:
    """Runs of `rows`, each to be predicted from a blank memory after reading its `lead`."""

    rows: Array
    starts: Array
    lengths: Array
    leads: Array

    def __len__(self) -> int:
        return len(self.starts)

    def select(self, which: Array) -> "Sequences":
        return Sequences(self.rows, self.starts[which], self.lengths[which], self.leads[which])

    def batches(self, tokens: int) -> Iterator["Sequences"]:
        """Sequences of like length, as many at a time as fit in `tokens` with their padding, and at least one."""
        order = np.argsort(-self.lengths, kind="stable")[: np.count_nonzero(self.lengths)]
        while len(order):
            count = max(1, tokens // int(self.lengths[order[0]]))
            yield self.select(order[:count])
            order = order[count:]

    def padded(self) -> tuple[Array, Array, Array]:
        """The inputs, the targets, and each target's place in `rows`, with a column for each sequence."""
        steps = np.arange(self.lengths.max())[:, None]
        places = self.starts + np.minimum(steps, self.lengths - 1)
        rows = self.rows[places].astype(np.int64)
        return np.vstack([self.leads, rows[:-1]]), np.where(steps < self.lengths, rows, _PADDING), places


@torch.inference_mode()
def log_probabilities(network: Network, sequences: Sequences) -> Floats:
    """The natural log probability of each of the rows; 0 for those in no sequence."""
    result = np.zeros(len(sequences.rows))
    limit = network.scoring_tokens
    for batch in sequences.batches(limit):
        inputs, targets, places = batch.padded()
        memory = None
        for start in range(0, len(inputs), limit):
            part = slice(start, start + limit)
            logits, memory = network(inputs[part], memory)
            real = targets[part] != _PADDING
            result[places[part][real]] = -network.losses(logits, targets[part]).cpu().numpy()[real]
    return result


@torch.inference_mode()
def read_on(network: Network, inputs: Array, memory: Memory | None) -> tuple[Floats, Memory | None]:
    """The distribution of the token after one or more inputs, and the memory of them."""
    for start in range(0, len(inputs), network.scoring_tokens):
        logits, memory = network(inputs[start : start + network.scoring_tokens, None], memory)
    return logits[-1, 0].cpu().double().softmax(0).numpy(), memory


def usable_device(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # which one depends on the backend
        cause = str(error).partition("\n")[0]
        raise ValueError(f'PyTorch cannot use the device {name!r} ({cause}); try "cpu"') from error
    return device

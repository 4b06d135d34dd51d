"""Train the network: Adam on a falling learning rate, stopped when validation no longer improves."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from .._runtime.checks import finite_number, whole_number
from .._runtime.types import Array
from ._network import Network, Sequences, log_probabilities

_WARM_UP = 0.02  # the share of the steps over which the learning rate rises
_GRADIENT_NORM = 1.0
_WEIGHT_DECAY = 0.05
_MID_SENTENCE = 0.05  # the share of sequences begun at a random token, which teaches what bos=False asks


class Epoch(NamedTuple):
    """Cross-entropy in bits a token: on the training text as it went by, and on the validation text after."""

    training: float
    validation: float | None


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    batch_tokens: int
    window: int
    learning_rate: float

    def __post_init__(self) -> None:
        for name in ("epochs", "patience", "batch_tokens", "window"):
            whole_number(name, getattr(self, name), 1)
        if not 0 < finite_number("learning_rate", self.learning_rate) <= 1:
            raise ValueError(f"learning_rate must be above 0 and at most 1, not {self.learning_rate!r}")

    def rate(self, done: float) -> float:
        """The learning rate once a share of the steps is done."""
        return self.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


@contextmanager
def seeded(random: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Seed PyTorch, and afterwards give the caller's CPU generator back as it was."""
    with torch.random.fork_rng(devices=[]):
        seed = torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed
        seed(int(random.integers(2**63)))
        yield


def windows(sentences: Sequences, window: int, no_context: int) -> Sequences:
    """The sentences, with the long ones cut into pieces."""
    pieces = -(-sentences.lengths // window)
    whole = sentences.select(np.repeat(np.arange(len(sentences)), pieces))
    skipped = (np.arange(len(whole)) - np.repeat(np.cumsum(pieces) - pieces, pieces)) * window
    rest = _without_first(whole, skipped, no_context)
    return Sequences(rest.rows, rest.starts, np.minimum(rest.lengths, window), rest.leads)


def split(sequences: Sequences, share: float, random: np.random.Generator) -> tuple[Sequences, Sequences]:
    """Those to train on, never none, and a random share to validate on."""
    order = random.permutation(len(sequences))
    held = min(math.ceil(share * len(order)), len(order) - 1)
    return sequences.select(order[held:]), sequences.select(order[:held])


def fit(
    network: Network,
    training: Sequences,
    validation: Sequences,
    schedule: Schedule,
    random: np.random.Generator,
    progress: bool,
) -> tuple[Epoch, ...]:
    """Leaves the network with the weights of its best epoch, or without validation its last."""
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    history: list[Epoch] = []
    best_bits, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(schedule.epochs):
        batches = _shuffled_batches(training, schedule.batch_tokens, network.no_context, random)
        with tqdm(desc=f"epoch {epoch + 1}/{schedule.epochs}", total=len(batches), disable=not progress) as bar:
            network.train()
            nats = 0.0
            for step, batch in enumerate(batches):
                optimizer.param_groups[0]["lr"] = schedule.rate((epoch + (step + 0.5) / len(batches)) / schedule.epochs)
                nats += _step(network, optimizer, batch, schedule.batch_tokens)
                bar.update()
            network.eval()
            if not math.isfinite(nats):
                raise ValueError("training diverged; lower learning_rate")
            training_bits = _bits(nats, batches)
            if not len(validation):
                history.append(Epoch(training_bits, None))
                continue
            bits = _bits(-log_probabilities(network, validation).sum(), [validation])
            history.append(Epoch(training_bits, bits))
            bar.set_postfix_str(f"validation {bits:.3f} bits")
        if bits < best_bits:
            best_bits, best_epoch, best_weights = bits, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= schedule.patience:
            break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.zero_grad()
    return tuple(history)


def _step(network: Network, optimizer: torch.optim.Optimizer, batch: Sequences, batch_tokens: int) -> float:
    inputs, targets, _ = batch.padded()
    nats = network.losses(network(inputs)[0], targets).sum()
    optimizer.zero_grad()
    # A fixed divisor, so that a token in a short batch weighs no more than any other.
    torch.autograd.backward(nats / batch_tokens)
    torch.nn.utils.clip_grad_norm_(network.parameters(), _GRADIENT_NORM)
    optimizer.step()
    return nats.item()


def _shuffled_batches(
    sequences: Sequences, tokens: int, no_context: int, random: np.random.Generator
) -> list[Sequences]:
    sequences = sequences.select(random.permutation(len(sequences)))
    skipped = random.integers(sequences.lengths) * (random.random(len(sequences)) < _MID_SENTENCE)
    batches = list(_without_first(sequences, skipped, no_context).batches(tokens))
    return [batches[index] for index in random.permutation(len(batches))]


def _without_first(sequences: Sequences, skipped: Array, no_context: int) -> Sequences:
    leads = np.where(skipped, no_context, sequences.leads)
    return Sequences(sequences.rows, sequences.starts + skipped, sequences.lengths - skipped, leads)


def _bits(nats: float, parts: list[Sequences]) -> float:
    return float(nats) / sum(int(part.lengths.sum()) for part in parts) / math.log(2)

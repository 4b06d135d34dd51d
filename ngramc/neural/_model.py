"""The LSTM behind the methods of `Model`."""

import io
import math
import os
from collections.abc import Callable, Iterable
from operator import methodcaller

import numpy as np
import torch

from .._counting.from_text import read_corpus
from .._counting.options import VocabularyLimits
from .._counting.vocabulary import predictable
from .._dense.base import DenseModel, Distributions
from .._dense.sentences import Sentences, read_sentences
from .._formats.atomic import replacing
from .._generation.options import checked_seed
from .._runtime.checks import finite_number, whole_number
from .._runtime.types import Corpus, FilePath, Floats, Token
from .._runtime.workspace import Workspace
from .._text.block import TextRules
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import Vocabulary
from . import _file
from ._fitting import Epoch, Schedule, fit, seeded, split, windows
from ._network import Network, Sequences, log_probabilities, read_on, usable_device


class LSTMModel(DenseModel):
    """A stacked LSTM over words, characters or ids. Like `Model`, it reads each sentence afresh."""

    def __init__(
        self, network: Network, vocabulary: Vocabulary, rules: TextRules, history: tuple[Epoch, ...] = ()
    ) -> None:
        super().__init__(vocabulary, rules)
        self._network, self._history = network.eval(), history
        # The network has a row for each word that can occur, so gaps between ids cost nothing.
        self._predictable = predictable(vocabulary)
        self._rows = np.cumsum(self._predictable, dtype=np.int32) - 1

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        *,
        tokenizer: str | Subwords = "whitespace",
        lowercase: bool = False,
        vocab: Iterable[Token] | None = None,
        min_count: int = 1,
        max_vocab: int | None = None,
        encoding: str = "utf-8",
        layers: int = 2,
        hidden: int = 256,
        embedding: int = 64,
        dropout: float = 0.1,
        epochs: int = 10,
        validation: float | Corpus = 0.05,
        patience: int = 3,
        batch_tokens: int = 1024,
        window: int = 256,
        learning_rate: float = 0.005,
        seed: int | None = None,
        device: str | torch.device = "cpu",
        progress: bool = False,
    ) -> "LSTMModel":
        """Train on a corpus, which is read as `Model.train` reads it.

        `validation` is the share of the corpus to hold out, or another corpus. Training stops after `patience`
        epochs without a gain on it, and keeps the best epoch. A sentence longer than `window` tokens is
        learned in pieces.
        """
        rules, limits = TextRules(tokenizer, lowercase), VocabularyLimits.checked(vocab, min_count, max_vocab)
        schedule = Schedule(epochs, patience, batch_tokens, window, learning_rate)
        embedding, hidden = whole_number("embedding", embedding, 1), whole_number("hidden", hidden, 1)
        layers = whole_number("layers", layers, 1)
        dropout, device = _checked_share("dropout", dropout), usable_device(device)
        if not isinstance(validation, Iterable | os.PathLike):
            validation = _checked_share("validation", validation)
        random = np.random.default_rng(checked_seed(seed))

        with Workspace() as workspace:
            vocabulary, streams = read_corpus(corpus, rules, limits, encoding, workspace, progress)
        sentences = Sentences.joined(Sentences.from_stream(stream).renumbered(mapping) for stream, mapping in streams)
        with seeded(random, device):
            network = Network(int(predictable(vocabulary).sum()), embedding, hidden, layers, dropout).to(device)
            model = cls(network, vocabulary, rules)
            training = windows(model._sequences(sentences), window, network.no_context)
            if isinstance(validation, float):
                training, held = split(training, validation, random)
            else:
                held = model._sequences(Sentences.joined(read_sentences(validation, rules, vocabulary, encoding)))
            model._history = fit(network, training, held, schedule, random, progress)
        return model

    @classmethod
    def load(cls, path: FilePath, *, device: str | torch.device = "cpu") -> "LSTMModel":
        """Open a file from `save`. It holds numbers and text only, so no code runs."""
        device = usable_device(device)
        with open(path, "rb") as file:
            return cls._from_bytes(file.read(), os.fspath(path), device)

    def save(self, path: FilePath) -> None:
        """Save atomically. The file opens on any device."""
        with replacing(path) as file:
            _file.write(file, self._network, self._vocabulary, self._rules, self._history)

    def __reduce__(self) -> tuple[Callable[..., "LSTMModel"], tuple[object, ...]]:
        file = io.BytesIO()
        _file.write(file, self._network, self._vocabulary, self._rules, self._history)
        return methodcaller("_from_bytes", file.getvalue(), "the pickled model", self.device), (type(self),)

    @classmethod
    def _from_bytes(cls, data: bytes, name: str, device: torch.device) -> "LSTMModel":
        network, vocabulary, rules, history = _file.read(data, name)
        return cls(network.to(device), vocabulary, rules, history)

    @property
    def device(self) -> torch.device:
        return self._network.device

    @property
    def history(self) -> tuple[Epoch, ...]:
        """The training and validation cross-entropy of each epoch that was run."""
        return self._history

    def __repr__(self) -> str:
        lstm = self._network.lstm
        tokens = "ids" if self._vocabulary.holds_ids else f"tokenizer={self.tokenizer!r}"
        shape = f"layers={lstm.num_layers} hidden={lstm.hidden_size}"
        return f"<ngramc.neural.LSTMModel {shape} {tokens} vocab={len(self.vocab):,}>"

    def _sequences(self, sentences: Sentences) -> Sequences:
        leads = np.where(sentences.opens, self._network.sentence_start, self._network.no_context)
        return Sequences(self._rows[sentences.words], sentences.offsets[:-1], sentences.lengths, leads)

    def _logprobs(self, sentences: Sentences) -> Floats:
        return log_probabilities(self._network, self._sequences(sentences)) / math.log(10)

    def _distributions(self, opens: bool, history: list[int]) -> Distributions:
        lead = self._network.sentence_start if opens else self._network.no_context
        inputs, memory = np.append(lead, self._rows[history]), None
        while True:
            probabilities = np.zeros(self._vocabulary.size)
            probabilities[self._predictable], memory = read_on(self._network, inputs, memory)
            inputs = self._rows[[(yield probabilities)]]


def _checked_share(name: str, value: float) -> float:
    if not 0 <= finite_number(name, value) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}")
    return float(value)

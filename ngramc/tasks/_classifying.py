"""Label texts by which of several character models finds them likeliest."""

import errno
import json
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from .._formats.atomic import replacing
from .._runtime.types import Corpus, FilePath, Floats
from .._text.files import line_chunks
from .._text.subwords.tokenizer import Subwords
from ..model import Model
from ..smoothing import Smoothing
from ._batching import text_batches

Label: TypeAlias = str | int

_MANIFEST = "classifier.json"
_VERSION = 1
_SIGNS_OF_DAMAGE = (zipfile.BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)


class Classifier:
    """A model for each label, all over one vocabulary. Every label is equally likely beforehand."""

    def __init__(self, models: Mapping[Any, Model]) -> None:
        if not isinstance(models, Mapping) or not all(isinstance(model, Model) for model in models.values()):
            raise TypeError("a classifier comes from Classifier.train({label: corpus}) or Classifier.load(path)")
        self._models = dict(zip(_checked_labels(models), models.values(), strict=True))
        if len({(model._rules.exact, model.lowercase, *model.vocab) for model in models.values()}) > 1:
            raise ValueError("the models must split text alike and share one vocabulary; use Classifier.train")
        if not isinstance(next(iter(models.values())).vocab[0], str):
            raise TypeError("a classifier labels text, but these corpora hold ids; pass each sentence as a str")

    @classmethod
    def train(
        cls,
        corpora: Mapping[Any, Corpus],
        order: int = 4,
        *,
        smoothing: str | Smoothing = "modified-kneser-ney",
        tokenizer: str | Subwords = "chars",
        lowercase: bool = True,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Classifier":
        """Train on a corpus for each label. Labels are str or int."""
        if not isinstance(corpora, Mapping):
            raise TypeError('pass {label: corpus}, such as {"en": "english.txt", "fr": french_sentences}')
        _checked_labels(corpora)
        options: dict[str, Any] = {"tokenizer": tokenizer, "lowercase": lowercase, "threads": threads}
        rereadable, vocab = {}, set[Any]()
        for label, corpus in corpora.items():
            with _naming(label):
                rereadable[label] = _rereadable(corpus, encoding)
                vocab.update(Model.train(rereadable[label], 1, encoding=encoding, **options).vocab)
        options.update(smoothing=smoothing, vocab=list(vocab), encoding=encoding)
        return cls({label: Model.train(corpus, order, **options) for label, corpus in rereadable.items()})

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self._models)

    @property
    def models(self) -> Mapping[Label, Model]:
        return MappingProxyType(self._models)

    def predict(self, text: str) -> Label:
        """The likeliest label."""
        return next(iter(self.probabilities(text)))

    def probabilities(self, text: str) -> dict[Label, float]:
        """Each label's probability, best first."""
        if not isinstance(text, str):
            raise TypeError(f"a text is a str, not {type(text).__name__}; use predict_batch or probabilities_batch")
        models = list(self._models.values())
        if any(score.oov for score in models[0].token_scores(text)):
            logprobs = self._logprobs([text], 1)
        else:  # a batch of one costs several times as much
            logprobs = np.array([[model.score(text) for model in models]])
        row = _posteriors(logprobs)[0].tolist()
        return dict(sorted(zip(self._models, row, strict=True), key=lambda pair: -pair[1]))

    def predict_batch(self, texts: Iterable[str], *, threads: int | None = None) -> list[Label]:
        """The likeliest label of each text."""
        best = (self._logprobs(batch, threads).argmax(axis=1) for batch in text_batches(texts, "text"))
        labels = self.labels
        return [labels[column] for columns in best for column in columns.tolist()]

    def probabilities_batch(self, texts: Iterable[str], *, threads: int | None = None) -> Floats:
        """A row for each text, with a column for each of `labels`."""
        parts = [_posteriors(self._logprobs(batch, threads)) for batch in text_batches(texts, "text")]
        return np.concatenate([np.empty((0, len(self._models))), *parts])

    def _logprobs(self, texts: list[str], threads: int | None) -> Floats:
        logprobs = np.empty((len(texts), len(self._models)))
        for column, model in enumerate(self._models.values()):
            scores = model.token_scores_batch(texts, threads=threads)
            scores.logprob[scores.oov] = 0  # what no corpus held, an emoji say, is evidence for no label
            logprobs[:, column] = np.add.reduceat(scores.logprob, scores.offsets[:-1])
        return logprobs

    def save(self, path: FilePath) -> None:
        """Save atomically, as one zip archive of the labels in JSON and the models in the native format."""
        with tempfile.TemporaryDirectory() as folder, replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_MANIFEST, json.dumps({"version": _VERSION, "labels": self.labels}))
            for number, model in enumerate(self._models.values()):
                member = Path(folder, _member_name(number))
                model.save(member)
                archive.write(member, member.name)
                member.unlink()

    @classmethod
    def load(cls, path: FilePath) -> "Classifier":
        """Open what `save` wrote. Nothing in the file is executed."""
        with open(path, "rb") as file, tempfile.TemporaryDirectory() as folder:
            try:
                with zipfile.ZipFile(file) as archive:
                    labels = _read_labels(archive)
                    return cls({label: _read_model(archive, number, folder) for number, label in enumerate(labels)})
            except _SIGNS_OF_DAMAGE as error:
                if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # EINVAL: a wild offset
                    raise
                raise ValueError(
                    f"{os.fspath(path)} is damaged, or was not written by Classifier.save: {error}"
                ) from error

    def __repr__(self) -> str:
        return f"<ngramc.tasks.Classifier labels={len(self._models)}>"


def _posteriors(logprobs: Floats) -> Floats:
    logprobs[np.isneginf(logprobs).all(axis=1)] = 0  # unsmoothed models can all rule a text out
    odds = np.power(10.0, logprobs - logprobs.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _checked_labels(labels: Iterable[object]) -> list[Label]:
    checked = []
    for label in labels:
        plain = label.item() if isinstance(label, np.generic) else label
        if not isinstance(plain, str | int):
            raise TypeError(f"a label is a str or an int, not {label!r}")
        checked.append(plain)
    if not checked:
        raise ValueError("a classifier needs at least one label")
    return checked


@contextmanager
def _naming(label: object) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"training {label!r}: {error}") from error


def _rereadable(corpus: Any, encoding: str) -> Any:
    """The corpus, held in memory if it could be read only once. The vocabulary takes a pass of its own."""
    if hasattr(corpus, "read") or (isinstance(corpus, str | os.PathLike) and not os.path.isfile(corpus)):
        return [line for _, text in line_chunks(corpus, encoding) for line in text.split("\n")]
    return list(corpus) if isinstance(corpus, Iterator) else corpus


def _member_name(number: int) -> str:
    # A compressed model is read into memory, not mapped, so its temporary file can be deleted on Windows too.
    return f"{number}.ngc.gz"


def _read_labels(archive: zipfile.ZipFile) -> list[Label]:
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["version"] != _VERSION:
        raise ValueError(f"it is of version {manifest['version']!r}, which needs a newer ngramc")
    return _checked_labels(manifest["labels"])


def _read_model(archive: zipfile.ZipFile, number: int, folder: str) -> Model:
    return Model.load(archive.extract(_member_name(number), folder))

"""Label texts by which of several character models finds them likeliest."""

import errno
import json
import lzma
import math
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from numbers import Real
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias, overload

import numpy as np

from .._counting.merging import merged_input
from .._estimating.estimation import estimate
from .._estimating.training import checked_order_and_thresholds
from .._formats.atomic import replacing
from .._runtime.lazy import cached_property
from .._runtime.types import Corpus, FilePath, Floats, Token
from .._runtime.workspace import Workspace
from .._scoring.batches import framing, sentence_scores
from .._stores.contents import writable_copy
from .._stores.listing import VocabularyView
from .._text.subwords.tokenizer import Subwords
from ..model import Model
from ..smoothing import Smoothing, resolve
from ._batching import text_batches
from ._label_evidence import baseline_of, borrowing_logprobs, mixes_scripts, script_logprobs, script_of
from ._label_index import LabelIndex

Label: TypeAlias = str | int

_MANIFEST = "classifier.json"
_VERSION = 2  # in version 1, every model stores every word, and no unseen letter counts
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_SIGNS_OF_DAMAGE = (*_BAD_ARCHIVE, LookupError, OSError, RuntimeError, TypeError, ValueError)


class Classifier:
    """A model for each label, estimated over the vocabulary of them all. Every label is equally likely beforehand."""

    def __init__(self, models: Mapping[Any, Model], *, _version: int | None = None) -> None:
        if not isinstance(models, Mapping) or not all(isinstance(model, Model) for model in models.values()):
            raise TypeError("a classifier comes from Classifier.train({label: corpus}) or Classifier.load(path)")
        self._models = dict(zip(_checked_labels(models), models.values(), strict=True))
        self._version = _version or _VERSION
        # The models from `train` store only their own words, but are comparable all the same.
        kinds = {(model._rules.exact, model.lowercase, *(() if _version else model.vocab)) for model in models.values()}
        if len(kinds) > 1:
            raise ValueError("the models must split text alike and share one vocabulary; use Classifier.train")
        _refuse_ids(models.values())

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
        smoothing, counted = resolve(smoothing), []
        checked_order_and_thresholds(order, smoothing, None)
        options: dict[str, Any] = {"tokenizer": tokenizer, "lowercase": lowercase, "encoding": encoding}
        for label, corpus in corpora.items():
            with _naming(label):
                counted.append(Model.train(corpus, order, smoothing="mle", threads=threads, **options))
        _refuse_ids(counted)
        with Workspace(threads) as workspace:
            models = dict(zip(corpora, _estimated_together(counted, smoothing, encoding, workspace), strict=True))
        return cls(models, _version=_VERSION)

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self._models)

    @property
    def models(self) -> Mapping[Label, Model]:
        return MappingProxyType(self._models)

    @overload
    def predict(self, text: str, *, min_fit: None = None) -> Label: ...
    @overload
    def predict(self, text: str, *, min_fit: float) -> Label | None: ...
    def predict(self, text: str, *, min_fit: float | None = None) -> Label | None:
        """The likeliest label; or None if the text fits it less than `min_fit`, for which 0 is a good start.

        The fit is the bits a token that the label's model saves over its own lowest orders.
        """
        return self._classified(_one(text), min_fit, None)[0][0]

    def probabilities(self, text: str) -> dict[Label, float]:
        """Each label's probability, best first."""
        row = posteriors(self._logprobs(_one(text), None))[0].tolist()
        return dict(sorted(zip(self._models, row, strict=True), key=lambda pair: -pair[1]))

    @overload
    def predict_batch(
        self, texts: Iterable[str], *, min_fit: None = None, threads: int | None = None
    ) -> list[Label]: ...
    @overload
    def predict_batch(
        self, texts: Iterable[str], *, min_fit: float, threads: int | None = None
    ) -> list[Label | None]: ...
    def predict_batch(
        self, texts: Iterable[str], *, min_fit: float | None = None, threads: int | None = None
    ) -> Sequence[Label | None]:
        """`predict` for each text."""
        batches = text_batches(texts, "text")
        return [label for batch in batches for label in self._classified(batch, min_fit, threads)[0]]

    def probabilities_batch(self, texts: Iterable[str], *, threads: int | None = None) -> Floats:
        """A row for each text, with a column for each of `labels`."""
        parts = [posteriors(self._logprobs(batch, threads)) for batch in text_batches(texts, "text")]
        return np.concatenate([np.empty((0, len(self._models))), *parts])

    def _classified(
        self, texts: list[str], min_fit: float | None, threads: int | None
    ) -> tuple[list[Label | None], Floats]:
        """Each text's label, and its log10 probability under every label."""
        logprobs = self._logprobs(texts, threads)
        columns = logprobs.argmax(axis=1)
        if min_fit is not None:
            if not isinstance(min_fit, Real) or isinstance(min_fit, bool) or math.isnan(min_fit):
                raise ValueError(f"min_fit is a number of bits a token, such as 0, not {min_fit!r}")
            for column in set(columns.tolist()):
                rows = np.flatnonzero(columns == column)
                columns[rows[self._fits(column, [texts[row] for row in rows], threads) < min_fit]] = -1
        answers = (*self._models, None)
        return [answers[column] for column in columns.tolist()], logprobs

    def _fits(self, column: int, texts: list[str], threads: int | None) -> Floats:
        model, baseline = self._with_baselines[column]
        logprobs, tokens = sentence_scores(model, texts, framing(True, True), threads)
        return np.asarray((logprobs - baseline.score_batch(texts, threads=threads)) / tokens * math.log2(10))

    def _logprobs(self, texts: list[str], threads: int | None) -> Floats:
        logprobs = self._logprobs_as_written(texts, threads)
        if len(self._scripts) > 1 and (rows := [row for row, text in enumerate(texts) if mixes_scripts(text)]):
            score = partial(self._logprobs_as_written, threads=threads)
            logprobs[rows] = np.maximum(logprobs[rows], borrowing_logprobs([texts[row] for row in rows], score))
        return logprobs

    def _logprobs_as_written(self, texts: list[str], threads: int | None) -> Floats:
        """A token that no corpus held counts by its script if it is a letter, and else not at all."""
        logprobs, unseen = self._index.scores(texts, threads)
        if self._scripts:
            for row in unseen.nonzero()[0].tolist():
                for character in filterfalse(self._alphabet.__contains__, self._index.joint.tokenize(texts[row])):
                    logprobs[row] += self._scripts.get(script_of(character), 0)
        return logprobs

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(list(self._models.values()))

    @cached_property
    def _alphabet(self) -> frozenset[Token]:
        return frozenset(VocabularyView(self._index.joint._vocabulary))

    @cached_property
    def _scripts(self) -> dict[str, Floats]:
        models = list(self._models.values())
        return script_logprobs(models) if models[0].tokenizer == "chars" and self._version > 1 else {}

    @cached_property
    def _with_baselines(self) -> list[tuple[Model, Model]]:
        size = self._index.joint._vocabulary.size - 1  # without <s>
        return [(model, baseline_of(model, size)) for model in self._models.values()]

    def __getstate__(self) -> dict[str, object]:
        return {"_models": self._models, "_version": self._version}

    def save(self, path: FilePath) -> None:
        """Save atomically, as one zip archive of the labels in JSON and the models in the native format."""
        with tempfile.TemporaryDirectory() as folder, replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_MANIFEST, json.dumps({"version": self._version, "labels": self.labels}))
            for number, model in enumerate(self._models.values()):
                member = Path(folder, _member_name(number))
                model.save(member)
                archive.write(member, member.name)
                member.unlink()

    @classmethod
    def load(cls, path: FilePath) -> "Classifier":
        """Open what `save` wrote. Nothing in the file is executed."""
        # Windows cannot delete a member that was large enough to be mapped.
        with open(path, "rb") as file, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                with zipfile.ZipFile(file) as archive:
                    version, labels = _read_manifest(archive)
                    models = {label: _read_model(archive, number, folder) for number, label in enumerate(labels)}
                    return cls(models, _version=version)
            except _SIGNS_OF_DAMAGE as error:
                if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # EINVAL: a wild offset
                    raise
                raise ValueError(
                    f"{os.fspath(path)} is damaged, or was not written by Classifier.save: {error}"
                ) from error

    def __repr__(self) -> str:
        return f"<ngramc.tasks.Classifier labels={len(self._models)}>"


def is_saved_classifier(path: FilePath) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, _MANIFEST).exists()


def _estimated_together(
    counted: list[Model], smoothing: Smoothing, encoding: str, workspace: Workspace
) -> Iterator[Model]:
    """Each model as if it had the words of all. Storing them would take the labels times the vocabulary."""
    joined = merged_input([model._owned() for model in counted], workspace)
    for part, mapping in joined.parts:
        if part.require_counts("training")[0].at(part.vocabulary.unk):  # then <unk> cannot stand for the others' words
            part = replace(joined, parts=[(part, mapping)]).counted(workspace, False)
        else:
            part = replace(part, store=writable_copy(part.trie(), workspace))
        absent, no_pruning = joined.contents.vocabulary.size - part.vocabulary.size, (0,) * part.store.order
        yield Model(estimate(part, smoothing, no_pruning, workspace, encoding=encoding, absent_words=absent))


def _refuse_ids(models: Iterable[Model]) -> None:
    if any(model._vocabulary.holds_ids for model in models):
        raise TypeError("a classifier labels text, but these corpora hold ids; pass each sentence as a str")


def _one(text: str) -> list[str]:
    if not isinstance(text, str):
        raise TypeError(f"a text is a str, not {type(text).__name__}; use predict_batch or probabilities_batch")
    return [text]


def posteriors(logprobs: Floats) -> Floats:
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


def _member_name(number: int) -> str:
    # A compressed model is read into memory, not mapped, so its temporary file can be deleted on Windows too.
    return f"{number}.ngc.gz"


def _read_manifest(archive: zipfile.ZipFile) -> tuple[int, list[Label]]:
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["version"] not in (1, _VERSION):
        raise ValueError(f"it is of version {manifest['version']!r}, which needs a newer ngramc")
    return manifest["version"], _checked_labels(manifest["labels"])


def _read_model(archive: zipfile.ZipFile, number: int, folder: str) -> Model:
    return Model.load(archive.extract(_member_name(number), folder))

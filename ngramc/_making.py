"""The jobs that estimate a model from counts, from start to finish."""

import errno
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from ._contents import Contents
from ._core.text.block import TextRules
from ._corpus import with_its_files
from ._formats import native, saving
from ._formats.container import MAGIC
from ._formats.mapping import Origin, map_file
from ._spilling import check_writable
from ._training.copying import writable_copy
from ._training.estimating import estimate
from ._training.from_counts import take_counts
from ._training.from_text import count_streams, read_corpus
from ._training.merging import add_counts, check_mergeable
from ._training.options import VocabularyLimits, checked_order, prune_thresholds
from ._training.recipes import check_fits_order
from ._types import Corpus, FilePath
from ._workspace import Workspace
from .smoothing import ModifiedKneserNey, Smoothing


def train(
    corpus: Corpus,
    order: int,
    smoothing: Smoothing,
    rules: TextRules,
    limits: VocabularyLimits,
    *,
    prune: int | Iterable[int] | None,
    encoding: str,
    threads: int | None,
    memory: int | str | None,
    temp_dir: FilePath | None,
    output: FilePath | None,
    progress: bool,
) -> tuple[Contents, Origin | None]:
    order = checked_order(order)
    check_fits_order(smoothing, order)
    thresholds = prune_thresholds(prune, order)
    check_output(output)
    with Workspace(threads, memory, temp_dir) as workspace:
        if output is not None:
            corpus, files = with_its_files(corpus)
            check_corpus_is_spared(output, files)
        lexicon, streams = read_corpus(corpus, rules, limits, encoding, workspace, progress)
        counted = count_streams(lexicon, streams, order, rules, limits.kind, workspace, progress)
        model = estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)
    return delivered(model, output)


def merge(
    parts: Sequence[Contents],
    *,
    threads: int | None,
    memory: int | str | None,
    temp_dir: FilePath | None,
    output: FilePath | None,
) -> tuple[Contents, Origin | None]:
    check_mergeable(parts)
    check_output(output)
    smoothing = parts[0].requested_smoothing or ModifiedKneserNey()
    with Workspace(threads, memory, temp_dir) as workspace:
        counted = add_counts(parts, VocabularyLimits(), workspace)
        model = estimate(counted, smoothing, (0,) * counted.store.order, workspace)
    return delivered(model, output)


def check_output(output: FilePath | None) -> None:
    if output is None:
        return
    if os.path.isdir(output) or not os.fspath(output):
        raise IsADirectoryError(errno.EISDIR, "output names the model's file, not a folder", os.fspath(output))
    if os.path.isfile(output) or not os.path.exists(output):
        check_writable(Path(output).resolve().parent, "output")


def check_corpus_is_spared(output: FilePath, files: Iterable[FilePath]) -> None:
    if os.path.isfile(output) and any(os.path.isfile(file) and os.path.samefile(file, output) for file in files):
        raise ValueError(f"output is the corpus's own file, {os.fspath(output)}; write the model to another name")


def delivered(model: Contents, output: FilePath | None) -> tuple[Contents, Origin | None]:
    """Save the model if asked to. Where that file can be mapped, it takes the place of the job's memory."""
    if output is not None:
        saving.save(model, output)
        if os.path.isfile(output):
            image, origin = map_file(output)
            if image[: len(MAGIC)].tobytes() == MAGIC:
                return native.read(image, os.fspath(output), verify=False), origin
    return model, None


def from_counts(
    counts: Mapping[Any, int] | FilePath | IO[Any],
    order: int | None,
    smoothing: Smoothing,
    rules: TextRules,
    *,
    prune: int | Iterable[int] | None,
    encoding: str,
    threads: int | None,
) -> Contents:
    order = order if order is None else checked_order(order)
    with Workspace(threads) as workspace:
        counted = take_counts(counts, order, rules, encoding, workspace)
        thresholds = prune_thresholds(prune, counted.store.order)
        return estimate(counted, smoothing, thresholds, workspace, encoding=encoding)


def smoothed(contents: Contents, smoothing: Smoothing, threads: int | None) -> Contents:
    contents.require_counts("smoothed")
    check_fits_order(smoothing, contents.store.order)
    with Workspace(threads) as workspace:
        counted = replace(contents, store=writable_copy(contents.trie(), workspace))
        return estimate(counted, smoothing, (0,) * contents.store.order, workspace)

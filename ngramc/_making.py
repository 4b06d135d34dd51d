"""The jobs that estimate a model from counts, from start to finish."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import IO, Any

from ._contents import Contents
from ._core.block import TextRules
from ._formats.mapping import Origin
from ._training.copying import writable_copy
from ._training.estimating import estimate
from ._training.from_counts import take_counts
from ._training.from_text import count_text
from ._training.options import VocabularyLimits, checked_order, prune_thresholds
from ._training.recipes import check_fits_order
from ._types import Corpus, FilePath
from ._workspace import Workspace
from .smoothing import Smoothing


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
    with Workspace(threads) as workspace:
        counted = count_text(corpus, order, rules, limits, encoding, workspace, progress)
        return estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress), None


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

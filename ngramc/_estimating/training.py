"""The jobs that estimate a model from counts, from start to finish."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

from .._counting.building import writable_copy
from .._counting.from_counts import take_counts
from .._counting.from_text import count_streams, read_corpus
from .._counting.merging import add_counts, check_mergeable
from .._counting.options import VocabularyLimits, checked_order, prune_thresholds
from .._formats.mapping import Origin
from .._formats.output import check_inputs_are_spared, check_output, delivered
from .._runtime.errors import Wording
from .._runtime.types import Corpus, FilePath
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import TextRules
from .._text.corpus import with_its_files
from ..smoothing import ModifiedKneserNey, Smoothing
from .estimation import estimate
from .parameters import check_fits_order


def checked_order_and_thresholds(
    order: int, smoothing: Smoothing, prune: int | Iterable[int] | None
) -> tuple[int, tuple[int, ...]]:
    """Check the options that depend on the order, before any text is read."""
    order = checked_order(order)
    check_fits_order(smoothing, order)
    return order, prune_thresholds(prune, order)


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
    order, thresholds = checked_order_and_thresholds(order, smoothing, prune)
    check_output(output)
    with Workspace(threads, memory, temp_dir) as workspace:
        if output is not None:
            corpus, files = with_its_files(corpus)
            check_inputs_are_spared(output, files)
        vocabulary, streams = read_corpus(corpus, rules, limits, encoding, workspace, progress)
        counted = count_streams(vocabulary, streams, order, rules, limits.kind, workspace, progress)
        model = estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)
    return delivered(model, output, workspace.budget)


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
    return delivered(model, output, workspace.budget)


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
    contents.require_counts(Wording("smoothed", "--smoothing"))
    check_fits_order(smoothing, contents.store.order)
    with Workspace(threads) as workspace:
        counted = replace(contents, store=writable_copy(contents.trie(), workspace))
        return estimate(counted, smoothing, (0,) * contents.store.order, workspace)

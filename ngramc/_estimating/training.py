"""The jobs that estimate a model from counts, from start to finish."""

import gc
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from .._counting.from_counts import CountTable, take_counts
from .._counting.from_text import count_buffers
from .._counting.merging import check_mergeable, merged_input
from .._counting.options import VocabularyLimits, checked_order, prune_thresholds
from .._counting.row_inputs import RowInput
from .._counting.shards import Shard, read_within_budget, text_input
from .._counting.table_layouts import Columns
from .._formats.mapping import Origin
from .._formats.native import ModelInPieces
from .._formats.output import check_format_fits, check_inputs_are_spared, check_output, delivered
from .._runtime.errors import Wording
from .._runtime.executors import Executor, ThreadExecutor
from .._runtime.types import Corpus, FilePath
from .._runtime.workspace import Workspace
from .._stores.contents import Contents, writable_copy
from .._text.block import TextRules
from .._text.corpus import corpus_parts
from .._text.records import with_its_files
from ..smoothing import ModifiedKneserNey, Smoothing
from .estimation import estimate
from .parameters import check_fits_order
from .partitioned import estimate_in_partitions

_MOST_ROWS_IN_MEMORY = 2**31  # the builder numbers them in 32 bits
_MOST_BYTES_AN_NGRAM = 40  # at the peak of training in memory
_LEAST_BYTES_A_ROW = 16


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
    check_format_fits(output, rules, order, smoothing)
    with Workspace(threads, memory, temp_dir) as workspace, ThreadExecutor(workspace, progress) as executor:
        if output is not None:
            corpus, files = with_its_files(corpus)
            check_inputs_are_spared(output, files)
        spool = cache(executor.spool)
        buffers, shards = read_within_budget(corpus_parts(corpus, rules, None, encoding), spool, workspace, progress)
        tokens = sum(buffer.tokens for buffer in buffers)
        if not shards and tokens < _MOST_ROWS_IN_MEMORY and workspace.fits(tokens * order * _MOST_BYTES_AN_NGRAM):
            counted = count_buffers(buffers, order, rules, limits, workspace, progress)
            model = estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)
            del counted
            return delivered(model, output, workspace)
        shards += [Shard.of(buffer, spool()) for buffer in buffers]
        workspace.end_slab()
        given = text_input(shards, order, rules, limits, spool(), workspace)
        return delivered(_within_budget(given, smoothing, thresholds, encoding, executor), output, workspace)


def _within_budget(
    given: RowInput, smoothing: Smoothing, thresholds: Sequence[int], encoding: str, executor: Executor
) -> Contents | ModelInPieces:
    """Only counting shows how many n-grams there are. So a job that might fit is tried in memory first."""
    if given.rows < _MOST_ROWS_IN_MEMORY and executor.workspace.fits(given.rows * _LEAST_BYTES_A_ROW):
        with suppress(MemoryError), executor.workspace.bounded() as workspace:
            return _in_memory(given, smoothing, thresholds, encoding, workspace, executor.progress)
        gc.collect()  # the failed tasks' tracebacks hold their arrays
    return estimate_in_partitions(given, smoothing, thresholds, encoding, executor)


def _in_memory(
    given: RowInput,
    smoothing: Smoothing,
    thresholds: Sequence[int],
    encoding: str,
    workspace: Workspace,
    progress: bool,
) -> Contents:
    counted = given.counted(workspace, progress)
    return estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)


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
    check_format_fits(output, parts[0].rules, parts[0].store.order, smoothing)
    with Workspace(threads, memory, temp_dir) as workspace, ThreadExecutor(workspace, False) as executor:
        given, thresholds = merged_input(parts, workspace), (0,) * parts[0].store.order
        return delivered(_within_budget(given, smoothing, thresholds, "utf-8", executor), output, workspace)


def from_counts(
    counts: CountTable,
    order: int | None,
    smoothing: Smoothing,
    rules: TextRules,
    *,
    columns: Columns | None,
    prune: int | Iterable[int] | None,
    encoding: str,
    threads: int | None,
) -> Contents:
    order = order if order is None else checked_order(order)
    with Workspace(threads) as workspace:
        counted = take_counts(counts, columns, order, rules, encoding, workspace)
        thresholds = prune_thresholds(prune, counted.store.order)
        return estimate(counted, smoothing, thresholds, workspace, encoding=encoding)


def smoothed(contents: Contents, smoothing: Smoothing, threads: int | None) -> Contents:
    contents.require_counts(Wording("smoothed", "--smoothing"))
    check_fits_order(smoothing, contents.store.order)
    with Workspace(threads) as workspace:
        counted = replace(contents, store=writable_copy(contents.trie(), workspace))
        return estimate(counted, smoothing, (0,) * contents.store.order, workspace)

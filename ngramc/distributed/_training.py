"""Train on a cluster: the workers read the text, count and estimate, and this process writes the model."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from distributed import Client, get_client

from .._counting.options import VocabularyLimits
from .._counting.shards import Shard, read_within_budget, text_input
from .._estimating.partitioned import estimate_in_partitions
from .._estimating.training import checked_order_and_thresholds
from .._formats.output import check_format_fits, check_inputs_are_spared, check_output, delivered
from .._runtime.spilling import Spool
from .._runtime.types import FilePath, Token
from .._runtime.workspace import Workspace
from .._text.block import TextRules
from .._text.corpus import corpus_parts
from .._text.records import with_field
from .._text.subwords.tokenizer import Subwords
from ..model import Model
from ..smoothing import Smoothing, resolve
from . import _shards
from ._executor import ClusterExecutor

_LARGEST_SHARE = 256 << 20  # bytes of text for one task


def train(
    paths: FilePath | Iterable[FilePath],
    order: int = 3,
    *,
    client: Client | None = None,
    smoothing: str | Smoothing = "modified-kneser-ney",
    tokenizer: str | Subwords = "whitespace",
    lowercase: bool = False,
    vocab: Iterable[Token] | None = None,
    min_count: int = 1,
    max_vocab: int | None = None,
    prune: int | Iterable[int] | None = None,
    field: str | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    output: FilePath | None = None,
    progress: bool = False,
) -> Model:
    """The model that `Model.train` gives for these files.

    The workers read, count and estimate, and pass their results through a folder beside `output` (or else in
    `temp_dir`). This process chooses the vocabulary and writes the model. `memory` bounds it and each task.
    """
    smoothing = resolve(smoothing)
    order, thresholds = checked_order_and_thresholds(order, smoothing, prune)
    limits = VocabularyLimits.checked(vocab, min_count, max_vocab)
    rules = TextRules(tokenizer, lowercase)
    check_output(output)
    check_format_fits(output, rules, order, smoothing)
    files, client = _shards.file_sizes(paths), client or get_client()
    if output is not None:
        check_inputs_are_spared(output, [path for path, _ in files])
    with Workspace(threads, memory, temp_dir) as workspace:
        is_file = output is not None and (os.path.isfile(output) or not os.path.exists(output))
        parent = Path(output).resolve().parent if output is not None and is_file else workspace.temp_dir
        with ClusterExecutor(
            client, parent, None if memory is None else workspace.budget, workspace, progress
        ) as executor:
            total, spool = sum(size for _, size in files), executor.spool()
            rounds = -(-total // (_LARGEST_SHARE * executor.slots)) or 1
            shares = _shards.shards_of(files, total // (rounds * executor.slots) + 1, encoding)
            read = executor.map(partial(_read, rules, field, encoding, executor.room, spool), shares, "reading")
            given = text_input([shard for shards in read for shard in shards], order, rules, limits, spool, workspace)
            model = estimate_in_partitions(given, smoothing, thresholds, encoding, executor)
            return Model(*delivered(model, output, workspace))


def _read(
    rules: TextRules, field: str | None, encoding: str, memory: int, spool: Spool, share: _shards.Shard
) -> list[Shard]:
    files = _shards.sources(share) if field is None else _shards.record_sources(share)
    blocks = corpus_parts(with_field(files, field, rules, encoding), rules, None, encoding)
    with Workspace(1, memory) as workspace:
        buffers, shards = read_within_budget(blocks, lambda: spool, workspace, False)
    return [*shards, *(Shard.of(buffer, spool) for buffer in buffers)]

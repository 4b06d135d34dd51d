"""Count shards of a corpus on the workers, and add the counts up here."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from distributed import Client, as_completed, get_client

from .._counting.from_text import count_streams, read_blocks
from .._counting.merging import add_counts
from .._counting.options import VocabularyLimits
from .._estimating.estimation import estimate
from .._estimating.training import checked_order_and_thresholds
from .._formats import loading, saving
from .._formats.mapping import SMALL_FILE
from .._formats.output import check_inputs_are_spared, check_output, delivered
from .._runtime.progress import tracked
from .._runtime.spilling import default_folder
from .._runtime.types import FilePath, Token
from .._runtime.workspace import Workspace
from .._text.block import TextRules
from .._text.corpus import EmptyCorpusError, corpus_blocks
from .._text.subwords.tokenizer import Subwords
from ..model import Model
from ..smoothing import Smoothing, resolve
from . import _shards

_LARGEST_SHARD = 1 << 30
_USUAL_SHARD = 32 << 20
_BYTES_A_TEXT_BYTE_AND_ORDER = 5  # twice what counting takes, since Dask kills a worker near its limit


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
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    output: FilePath | None = None,
    progress: bool = False,
) -> Model:
    """The model that `Model.train` gives for these files.

    Workers count shares of the text, and write the counts beside `output` (or else in `temp_dir`). This
    process then adds them up and estimates, on `threads` threads. `memory` bounds it and each counting task.
    """
    smoothing = resolve(smoothing)
    order, thresholds = checked_order_and_thresholds(order, smoothing, prune)
    limits = VocabularyLimits.checked(vocab, min_count, max_vocab)
    TextRules(tokenizer, lowercase)  # fail here, and not in every task
    check_output(output)
    files, client = _shards.file_sizes(paths), client or get_client()
    if output is not None:
        check_inputs_are_spared(output, [path for path, _ in files])
    shards = _shards.shards_of(files, _shard_size(client, sum(size for _, size in files), order), encoding)
    # A word's rarity is known only once all the shards are counted.
    job = _Counting(order, tokenizer, lowercase, VocabularyLimits(limits.listed), encoding, memory, temp_dir)

    with Workspace(threads, memory, temp_dir) as workspace, _shared_folder(output, temp_dir) as folder:
        files_of_counts = _count(client, job, shards, folder, progress)
        parts = [loading.load(path, mmap=path.stat().st_size > SMALL_FILE)[0] for path in files_of_counts]
        if not parts:
            raise EmptyCorpusError.of("the corpus")
        counted = add_counts(parts, limits, workspace, progress)
        del parts
        model = estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)
    return Model(*delivered(model, output, workspace.budget))


@dataclass(frozen=True)
class _Counting:
    order: int
    tokenizer: str | Subwords
    lowercase: bool
    limits: VocabularyLimits
    encoding: str
    memory: int | str | None
    temp_dir: FilePath | None


def _count_shard(shard: _shards.Shard, path: Path, job: _Counting) -> Path | None:
    """Save a shard's counts, if it has any. Dask may run this twice, even at once: saving is atomic."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"a worker cannot see {path.parent}; put output on a file system that all share")
    rules = TextRules(job.tokenizer, job.lowercase)
    blocks = (block for source in _shards.sources(shard) for block in corpus_blocks(source, rules, None, job.encoding))
    with Workspace(1, job.memory, job.temp_dir) as workspace:
        try:
            vocabulary, streams = read_blocks(blocks, rules, job.limits, workspace, False)
        except EmptyCorpusError:
            return None
        counted = count_streams(vocabulary, streams, job.order, rules, job.limits.kind, workspace, False)
    saving.save(counted, path)
    return path


def _count(client: Client, job: _Counting, shards: list[_shards.Shard], folder: Path, progress: bool) -> list[Path]:
    paths = [folder / f"{index}.ngc" for index in range(len(shards))]
    job = replace(
        job, memory=job.memory or _task_budget(client), temp_dir=job.temp_dir and os.path.abspath(job.temp_dir)
    )
    futures = client.map(partial(_count_shard, job=job), shards, paths, key="ngramc-count", pure=False)
    try:
        done = tracked(as_completed(futures, loop=client.loop), progress, "counting", len(futures))
        return sorted(path for future in done if (path := future.result()))
    finally:
        client.cancel(futures)


def _rooms(client: Client) -> list[int]:
    """The bytes that a task may take, on each worker that has a limit."""
    workers = client.scheduler_info()["workers"].values()
    return [each["memory_limit"] // each["nthreads"] for each in workers if each["memory_limit"]]


def _task_budget(client: Client) -> int | str:
    """Tasks share a machine, so none can take what it sees to be free."""
    if rooms := _rooms(client):
        return min(rooms) // 2
    by_host: Counter[str | None] = Counter()
    for address, threads in client.nthreads().items():
        by_host[urlsplit(address).hostname] += threads
    return f"{50 / max(by_host.values(), default=1):f}%"


def _shard_size(client: Client, total: int, order: int) -> int:
    """Every shard is more for one machine to add up, so make them as large as the workers allow."""
    threads, rooms = client.nthreads(), _rooms(client)
    largest = min([_LARGEST_SHARD, *(room // (order * _BYTES_A_TEXT_BYTE_AND_ORDER) for room in rooms)])
    slots = sum(threads.values()) or max(-(-total // _USUAL_SHARD), 1)  # workers may be still to come
    rounds = max(-(-total // (largest * slots)), 1)
    return total // (rounds * slots) + 1


@contextmanager
def _shared_folder(output: FilePath | None, temp_dir: FilePath | None) -> Iterator[Path]:
    is_file = output is not None and (os.path.isfile(output) or not os.path.exists(output))
    parent = Path(output).resolve().parent if output is not None and is_file else temp_dir or default_folder()
    folder = Path(tempfile.mkdtemp(prefix=".ngramc-", dir=parent)).resolve()
    try:
        yield folder
    finally:
        # A cancelled task runs on. Under another name, the folder is out of its reach.
        with suppress(OSError):
            folder = folder.rename(f"{folder}.done")
        shutil.rmtree(folder, ignore_errors=True)

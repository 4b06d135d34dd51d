"""Train, score and filter on a Dask cluster whose machines share a file system. See docs/large-corpora.md."""

import builtins
import math
import os
import reprlib
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, islice
from numbers import Real
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

try:
    import dask
    import dask.bag
    from distributed import Client, as_completed, get_client
except ImportError as error:
    raise ImportError('ngramc.distributed needs Dask: pip install "ngramc[distributed]"') from error

from . import _making, _shards
from ._core.block import TextRules
from ._corpus import corpus_blocks
from ._formats import loading, saving
from ._json_lines import text_in_line, value_of
from ._progress import tracked
from ._spilling import default_folder
from ._training.estimating import estimate
from ._training.from_text import EmptyCorpusError, count_streams, read_blocks
from ._training.merging import add_counts
from ._training.options import VocabularyLimits, checked_order, prune_thresholds
from ._training.recipes import check_fits_order
from ._types import Array, FilePath, Floats, Token
from ._workspace import Workspace
from .model import Model
from .smoothing import Smoothing, resolve
from .tasks import document_perplexities

__all__ = ["filter", "score", "train"]

_LARGEST_SHARD = 1 << 30
_BYTES_A_TEXT_BYTE_AND_ORDER = 5  # twice what counting takes, since Dask kills a worker near its limit
_SCORED_SHARD = 32 << 20
_BATCH = 1 << 14


def train(
    paths: FilePath | Iterable[FilePath],
    order: int = 3,
    *,
    client: Client | None = None,
    smoothing: str | Smoothing = "modified-kneser-ney",
    tokenizer: str = "whitespace",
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
    order, smoothing = checked_order(order), resolve(smoothing)
    check_fits_order(smoothing, order)
    thresholds, limits = prune_thresholds(prune, order), VocabularyLimits.checked(vocab, min_count, max_vocab)
    TextRules(tokenizer, lowercase)  # fail here, and not in every task
    _making.check_output(output)
    files, client = _shards.file_sizes(paths), client or get_client()
    if output is not None:
        _making.check_corpus_is_spared(output, [path for path, _ in files])
    shards = _shards.shards_of(files, _shard_size(client, sum(size for _, size in files), order), encoding)
    # A word's rarity is known only once all the shards are counted.
    job = _Counting(order, tokenizer, lowercase, VocabularyLimits(limits.listed), encoding, memory, temp_dir)

    with Workspace(threads, memory, temp_dir) as workspace, _shared_folder(output, temp_dir) as folder:
        parts = [loading.load(path, True, None, "utf-8")[0] for path in _count(client, job, shards, folder, progress)]
        if not parts:
            raise EmptyCorpusError
        counted = add_counts(parts, limits, workspace, progress)
        del parts
        model = estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)
    return Model(*_making.delivered(model, output))


def score(
    model: Model | FilePath,
    sentences: Any,
    *,
    bos: bool = True,
    eos: bool = True,
    field: str | None = None,
    encoding: str = "utf-8",
) -> Any:
    """The log10 probability of each sentence, in order and blank ones too, as a lazy Dask collection.

    Files (a sentence a line) and bags give a bag; series and data frames give a series. `field` names the
    text in a data frame, in a bag of mappings, or in lines of JSON.
    """
    collection, scores = _collection(sentences, field, encoding), partial(_scores, bos=bos, eos=eos, field=field)
    if isinstance(collection, dask.bag.Bag):
        return collection.map_partitions(_score_items, _shared(model), scores)
    return collection.map_partitions(_score_rows, _shared(model), scores, meta=("logprob", "float64"))


def filter(
    model: Model | FilePath,
    documents: Any,
    *,
    max_perplexity: float = math.inf,
    min_perplexity: float = 0.0,
    field: str | None = None,
    encoding: str = "utf-8",
) -> Any:
    """The documents whose perplexity is within the bounds, unchanged and in order, as a lazy Dask collection.

    It takes what `score` takes. Perplexity is that of `ngramc.tasks.document_perplexities`.
    """
    bounds = min_perplexity, max_perplexity
    if not all(isinstance(bound, Real) for bound in bounds) or not min_perplexity <= max_perplexity:
        raise ValueError(f"min_perplexity and max_perplexity are two numbers in that order, not {bounds}")
    if bounds == (0, math.inf):
        raise TypeError("filter needs max_perplexity, min_perplexity or both")
    collection, passes = _collection(documents, field, encoding), partial(_passes, bounds=bounds, field=field)
    if isinstance(collection, dask.bag.Bag):
        return collection.map_partitions(_filter_items, _shared(model), passes)
    return collection.map_partitions(_filter_rows, _shared(model), passes, meta=collection._meta)


# Training


@dataclass(frozen=True)
class _Counting:
    order: int
    tokenizer: str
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
            lexicon, streams = read_blocks(blocks, rules, job.limits, workspace, False)
        except EmptyCorpusError:
            return None
        counted = count_streams(lexicon, streams, job.order, rules, job.limits.kind, workspace, False)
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
    slots = sum(threads.values()) or max(-(-total // _SCORED_SHARD), 1)  # workers may be still to come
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


# Scoring


def _shared(model: Model | FilePath) -> Any:
    """The model as one task's result, which Dask sends to each worker once: as its path, if it is mapped."""
    if isinstance(model, Model):
        return dask.delayed(model, traverse=False)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"the first argument is a Model or the path of one, not {type(model).__name__}")
    os.stat(model)
    return dask.delayed(Model.load)(os.path.abspath(model))


def _collection(given: Any, field: str | None, encoding: str) -> Any:
    if not dask.is_dask_collection(given):
        files = _shards.file_sizes(given)
        for path, _ in files:
            if field is None and {".json", ".jsonl", ".ndjson"} & {*Path(path).suffixes}:
                raise ValueError(f'{path} holds lines of JSON; name the text in them, such as field="text"')
        shards = _shards.shards_of(files, _SCORED_SHARD, encoding)
        return dask.bag.from_sequence(shards, partition_size=1).map_partitions(_Lines, encoding, field is not None)
    if not hasattr(given, "map_partitions"):
        raise TypeError(f"pass files, or a Dask bag, series or data frame, not {type(given).__name__}")
    if getattr(given, "ndim", 1) == 2 and field not in given.columns:
        raise ValueError(f"field must name the column of text, one of {list(given.columns)}, not {field!r}")
    return given


@dataclass(frozen=True)
class _Lines:
    """A partition that is read as it is used. Unlike a generator, it can move to another worker."""

    shards: list[_shards.Shard]
    encoding: str
    is_json: bool

    def __iter__(self) -> Iterator[str]:
        lines = chain.from_iterable(_shards.lines(shard, self.encoding) for shard in self.shards)
        return builtins.filter(str.strip, lines) if self.is_json else lines


def _scores(model: Model, items: Iterable[Any], bos: bool, eos: bool, field: str | None) -> Floats:
    return model.score_batch(_texts(items, field), bos, eos, threads=1)  # Dask's threads are the parallelism


def _passes(model: Model, items: Iterable[Any], bounds: tuple[float, float], field: str | None) -> Array:
    perplexities = document_perplexities(model, _texts(items, field), threads=1)
    return (bounds[0] <= perplexities) & (perplexities <= bounds[1])


def _texts(items: Any, field: str | None) -> Iterable[Any]:
    if hasattr(items, "columns"):
        return list(items[field])
    return list(items) if field is None else [_field_of(item, field) for item in items]


def _field_of(item: Any, field: str) -> Any:
    try:
        return text_in_line(item, field) if isinstance(item, str) else value_of(item, field)
    except ValueError as error:
        raise ValueError(f"{reprlib.repr(item)}: {error}") from None


def _batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _score_items(items: Iterable[Any], model: Model, scores: Any) -> list[float]:
    return [value for batch in _batches(items) for value in scores(model, batch).tolist()]


def _filter_items(items: Iterable[Any], model: Model, passes: Any) -> list[Any]:
    return [item for batch in _batches(items) for item in compress(batch, passes(model, batch))]


def _score_rows(rows: Any, model: Model, scores: Any) -> Any:
    import pandas  # not needed for bags

    return pandas.Series(scores(model, rows), rows.index, name="logprob")


def _filter_rows(rows: Any, model: Model, passes: Any) -> Any:
    return rows[passes(model, rows)]

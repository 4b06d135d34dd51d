"""Score and filter files or Dask collections, lazily."""

import builtins
import math
import os
import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, islice
from numbers import Real
from pathlib import Path
from typing import Any

import dask
import dask.bag

from .._formats.mapping import SMALL_FILE
from .._runtime.extras import import_extra
from .._runtime.types import Array, FilePath, Floats
from .._text.columns import Column
from .._text.json_lines import text_in_line, value_of
from .._text.parquet import PARQUET_SUFFIXES
from ..model import Model
from ..tasks import document_perplexities
from . import _shards

_SCORED_SHARD = 32 << 20
_BATCH = 1 << 14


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

    Files (a sentence a line) and bags give a bag; series, data frames and Parquet files give a series. `field` names
    the text in a data frame or Parquet file, in a bag of mappings, or in lines of JSON.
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


def _shared(model: Model | FilePath) -> Any:
    """The model as one task's result, which Dask sends to each worker once: as its path, if it has a large file."""
    if isinstance(model, Model):
        model._check_file()
        origin = model._origin
        if origin is not None and origin.size > SMALL_FILE and origin.find():
            return dask.delayed(Model._reopen)(dask.delayed(origin, traverse=False), model._rules.exact)
        return dask.delayed(model, traverse=False)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"the first argument is a Model or the path of one, not {type(model).__name__}")
    return dask.delayed(Model.load)(os.path.abspath(model), mmap=os.path.getsize(model) > SMALL_FILE)


def _collection(given: Any, field: str | None, encoding: str) -> Any:
    if not dask.is_dask_collection(given):
        files = _shards.file_sizes(given)
        if all(path.lower().endswith(PARQUET_SUFFIXES) for path, _ in files):
            for needed in "pandas", "pyarrow":
                import_extra(needed, "Parquet on Dask")
            frames = import_extra("dask.dataframe", "Parquet on Dask")
            return _collection(frames.read_parquet([path for path, _ in files]), field, encoding)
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
        items, field = items[field], None
    return items if field is None else Column([_field_of(item, field) for item in items])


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

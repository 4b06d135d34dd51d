"""What a model puts in the native file. See docs/file-format.md."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, BinaryIO, NamedTuple, get_args

import numpy as np

from .._runtime.errors import COPY_AGAIN, Message, cause_of
from .._runtime.types import Array
from .._runtime.workers import Workers
from .._stores.contents import Contents, VocabularyKind
from .._stores.counts import Counts
from .._stores.store import Fallback
from .._stores.trie import NO_SLOT, Trie
from .._text.id_vocabularies import IdVocabulary
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary
from ..smoothing import Smoothing, resolve
from . import container, stored_rules
from .compact import Compact, Level

_CHECK_NODES = 1 << 19
_COUNT_ARRAYS = {"small": np.uint8, "large_nodes": np.uint32, "large_values": np.uint64}
_LEVEL_ARRAYS = ("records", "logprobs", "backoffs", "bases", "escapes")


class ModelInPieces(NamedTuple):
    """A model too large for memory, whose arrays are made as they are written. That can be done once."""

    contents: Contents  # all but the n-grams
    nodes: Sequence[container.Pieces]
    counts: Sequence[Sequence[container.Pieces]]  # by depth, the arrays of a Counts

    def write(self, file: BinaryIO) -> None:
        _write_trie(file, self.contents, self.nodes, self.counts)


def write(file: BinaryIO, contents: Contents) -> None:
    counts = [[getattr(level, name) for name in _COUNT_ARRAYS] for level in contents.counts or ()]
    _write_trie(file, contents, contents.trie().arrays, counts)


def _write_trie(file: BinaryIO, contents: Contents, nodes: Sequence[Any], counts: Sequence[Sequence[Any]]) -> None:
    arrays = vocabulary_arrays(contents.vocabulary) | stored_rules.arrays(contents.rules)
    arrays |= {f"nodes.{n}": array for n, array in enumerate(nodes, 1)}
    for n, level in enumerate(counts, 1):
        arrays |= {f"counts.{n}.{name}": array for name, array in zip(_COUNT_ARRAYS, level, strict=True)}
    container.write(file, {"layout": "trie", **_description(contents)}, arrays)


def write_compact(file: BinaryIO, contents: Contents) -> None:
    from .compacting import compacted

    store = contents.store
    contents.vocabulary.check()
    store.check()
    with Workers() as workers:
        unigrams, levels = (
            (store.unigrams, store.levels) if isinstance(store, Compact) else compacted(contents.trie(), workers)
        )
        arrays = vocabulary_arrays(contents.vocabulary) | stored_rules.arrays(contents.rules) | {"unigrams": unigrams}
        arrays.pop("vocabulary.table", None)  # loading builds it again
        for n, level in enumerate(levels, 2):
            arrays |= {f"{name}.{n}": getattr(level, name) for name in _LEVEL_ARRAYS}
        sizes = [{"size": level.size, "offset_bits": level.offset_bits} for level in levels]
        container.write(file, {"layout": "compact", "levels": sizes, **_description(contents)}, arrays)


def read(image: Array, name: str, verify: bool) -> Contents:
    """The model in a file's bytes, which it goes on using."""
    with reporting_damage(name):
        envelope = container.Container.read(image)
        layout = envelope.description["layout"]
    if layout == "lstm":
        raise ValueError(f"{name} holds an LSTM; open it with ngramc.neural.LSTMModel.load")
    with reporting_damage(name), Workers() as workers:
        if verify:
            envelope.verify(workers)
        contents = _contents(envelope.description, envelope.arrays)
        if verify:
            _check_structure(contents, workers)
    return contents


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """Turn whatever reading a bad file raises into a ValueError that names it."""
    try:
        yield
    except container.NewerFormatError as error:
        raise ValueError(f"cannot load {name}: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = cause_of(error) if isinstance(error, ValueError) else "its header makes no sense"
        raise ValueError(Message(f"{name} is damaged: ", cause, COPY_AGAIN)) from error


def _description(contents: Contents) -> dict[str, Any]:
    return {
        "ngram_counts": contents.ngram_counts,
        **stored_rules.description(contents.rules),
        "vocabulary_kind": contents.vocabulary_kind,
        **({"unk": spelling} if (spelling := contents.vocabulary.unk_spelling) != "<unk>" else {}),
        "smoothing": _smoothing_fields(contents.smoothing),
        "requested_smoothing": _smoothing_fields(contents.requested_smoothing),
        "fallback": Fallback(contents.store.fallback).name.lower(),
        "fallback_value": contents.store.fallback_value,
        **({"has_cutoff": True} if contents.has_cutoff else {}),
    }


def _smoothing_fields(smoothing: Smoothing | None) -> dict[str, Any] | None:
    if smoothing is None:
        return None
    parameters = {each.name: getattr(smoothing, each.name) for each in fields(smoothing) if each.repr}
    return {"name": smoothing.name, "parameters": parameters}


def _smoothing(stored: dict[str, Any] | None) -> Smoothing | None:
    if stored is not None and "heldout" in stored["parameters"]:
        raise ValueError("it names a corpus")
    return None if stored is None else resolve(stored["name"], **stored["parameters"])


def vocabulary_arrays(vocabulary: Vocabulary) -> dict[str, Array]:
    if isinstance(vocabulary, IdVocabulary):
        return {"vocabulary.known": vocabulary.known}
    assert isinstance(vocabulary, TextVocabulary)
    return {f"vocabulary.{name}": getattr(vocabulary, name) for name in ("text", "offsets", "table")}


def read_vocabulary(arrays: dict[str, Array]) -> Vocabulary:
    if "vocabulary.known" in arrays:
        return IdVocabulary(_vector(arrays, "vocabulary.known", np.uint8))
    text, offsets = _vector(arrays, "vocabulary.text", np.uint8), _vector(arrays, "vocabulary.offsets", np.uint32)
    # Spelling a token trusts these two, so they never stay in a mapped file, which might change.
    vocabulary = TextVocabulary(text.copy(), offsets.copy(), arrays.get("vocabulary.table"))
    # A stored table finds the markers without reading their text.
    if tuple(map(vocabulary.token, (vocabulary.unk, vocabulary.bos, vocabulary.eos))) != MARKERS:
        raise ValueError("its vocabulary misspells <unk>, <s> or </s>")
    return vocabulary


def _vector(arrays: dict[str, Array], name: str, dtype: type) -> Array:
    if arrays[name].dtype != dtype or arrays[name].ndim != 1:
        raise ValueError(f"{name} has the wrong type")
    return arrays[name]


def _store(description: dict[str, Any], arrays: dict[str, Array]) -> Trie | Compact:
    fallback = Fallback[description["fallback"].upper()], description["fallback_value"]
    if description["layout"] == "trie":
        orders = range(1, len(description["ngram_counts"]) + 1)
        return Trie([arrays[f"nodes.{n}"] for n in orders], *fallback, is_checked=False)
    levels = [
        Level(level["size"], level["offset_bits"], **{name: arrays[f"{name}.{n}"] for name in _LEVEL_ARRAYS})
        for n, level in enumerate(description["levels"], 2)
    ]
    return Compact(arrays["unigrams"], levels, *fallback, is_checked=False)


def _contents(description: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    ngram_counts = tuple(map(int, description["ngram_counts"]))
    orders = range(1, len(ngram_counts) + 1)
    store, vocabulary = _store(description, arrays), read_vocabulary(arrays)
    vocabulary.unk_spelling = description.get("unk", "<unk>")
    counts = None
    if isinstance(store, Trie) and "counts.1.small" in arrays:
        counts = tuple(
            Counts(*(_vector(arrays, f"counts.{n}.{name}", dtype) for name, dtype in _COUNT_ARRAYS.items()))
            for n in orders
        )
    if (
        store.size(0) != vocabulary.size
        or store.order != len(ngram_counts)
        or not all(0 <= count <= NO_SLOT for count in ngram_counts)
        or not all(_fits(level, store.size(depth)) for depth, level in enumerate(counts or ()))
        or (vocabulary.unk, vocabulary.bos, vocabulary.eos) != tuple(range(vocabulary.size - 3, vocabulary.size))
        or description["vocabulary_kind"] not in get_args(VocabularyKind)
    ):
        raise ValueError("its parts do not match")
    return Contents(
        store,
        vocabulary,
        stored_rules.read(description, arrays),
        ngram_counts,
        counts,
        _smoothing(description["smoothing"]),
        _smoothing(description["requested_smoothing"]),
        description["vocabulary_kind"],
        has_cutoff=bool(description.get("has_cutoff")),
    )


def _fits(counts: Counts, size: int) -> bool:
    large = counts.large_nodes
    return len(counts) == size and len(counts.large_values) == len(large) and not np.any(large >= size)


def _check_structure(contents: Contents, workers: Workers) -> None:
    store = contents.store
    if isinstance(store, Trie | Compact):
        ranges = [
            (depth, start, start + _CHECK_NODES)
            for depth in range(store.order)
            for start in range(0, store.size(depth) + 1, _CHECK_NODES)
        ]
        workers.run(lambda task: store.check_range(*task), ranges if len(ranges) > store.order else ())
        store.is_checked = len(ranges) > store.order
    contents.vocabulary.check()
    store.check()

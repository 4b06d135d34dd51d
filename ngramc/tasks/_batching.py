"""Take many texts from a caller, a batch at a time."""

import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, repeat

_BATCH = 1 << 15


def text_batches(texts: Iterable[str], noun: str) -> Iterator[list[str]]:
    """Lists of the texts, in order. `noun` is what the caller calls one of them."""
    if isinstance(texts, str | bytes | os.PathLike | Mapping) or hasattr(texts, "columns"):
        raise TypeError(f"pass a list of str, each a {noun}, not one {type(texts).__name__}")
    remaining = iter(texts)
    while batch := list(islice(remaining, _BATCH)):
        if not all(map(isinstance, batch, repeat(str))):
            wrong = next(text for text in batch if not isinstance(text, str))
            raise TypeError(f"a {noun} is a str, not {reprlib.repr(wrong)}")
        yield batch

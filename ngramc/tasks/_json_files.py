"""The JSON file in which a `Writer` or a `Completer` is saved."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._formats.atomic import replacing
from .._runtime.types import FilePath
from .._text.files import first_bytes

_VERSION = 1


def _format(kind: str) -> str:
    return f"ngramc {kind.lower()}"


def save(path: FilePath, kind: str, **fields: object) -> None:
    text = json.dumps({"format": _format(kind), "version": _VERSION, **fields}, ensure_ascii=False)
    with replacing(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))  # which is JSON's escape for a lone surrogate


@contextmanager
def loading(path: FilePath, kind: str) -> Iterator[Any]:
    """The saved fields. Whatever fails while they are used is reported as damage to the file."""
    with open(path, "rb") as file:
        data = file.read()
    try:
        saved = json.loads(data)
        if saved["format"] != _format(kind):
            raise ValueError(f"it is of the format {saved['format']!r}")
        if saved["version"] != _VERSION:
            raise ValueError(f"it is of version {saved['version']!r}, which needs a newer ngramc")
        yield saved
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{os.fsdecode(path)} is damaged, or was not written by {kind}.save: {error}") from error


def is_saved(path: FilePath, kind: str) -> bool:
    start = json.dumps({"format": _format(kind)}).removesuffix("}").encode()
    return first_bytes(path, len(start)) == start

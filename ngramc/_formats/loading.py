"""Open a model file of any kind. Its content decides which."""

import os

import numpy as np

from .._contents import Contents
from .._files import opened, reading
from .._types import FilePath
from .._workspace import zeros
from . import container, native
from .mapping import Origin, map_file


def load(path: FilePath, verify: bool, tokenizer: str | None, encoding: str) -> tuple[Contents, Origin | None]:
    """The model and, if it goes on using the file, which file that is."""
    name = os.fspath(path)
    origin = None
    if os.path.isfile(path) and os.path.getsize(path):
        image, origin = map_file(path)
    if origin is not None and image[: len(container.MAGIC)].tobytes() == container.MAGIC:
        contents = native.read(image, name, verify)
    else:
        with opened(path) as file, reading(name):
            data = file.read()
        contents, origin = from_bytes(data, name), None
    if tokenizer not in (None, contents.rules.tokenizer):
        raise ValueError(f"{name} stores its tokenizer, {contents.rules.tokenizer!r}; leave tokenizer= out")
    return contents, origin


def from_bytes(data: bytes, name: str) -> Contents:
    image = zeros(len(data), np.uint8)
    image[:] = np.frombuffer(data, np.uint8)
    return native.read(image, name, verify=True)

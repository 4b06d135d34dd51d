"""The native file's envelope: a description and named arrays, under a checksum. See docs/file-format.md."""

import json
import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from .._runtime.types import Array
from .._runtime.workers import Workers

MAGIC = b"\x89ngramc\n"
VERSION = 2  # version 1 is read by the same code: 2 only adds keys and values
TRAILER_SIZE = 8

_PREAMBLE = struct.Struct("<8sIIQQ")  # magic, version, header size, file size, header checksum
_ALIGNMENT = 64
_BLOCK = 8 << 20
_DTYPES = ("|u1", "<u2", "<u4", "<u8", "<f4")


class Pieces(NamedTuple):
    """An array that is made while it is written, in consecutive pieces."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[Array]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def write(file: BinaryIO, description: Mapping[str, Any], arrays: Mapping[str, Array | Pieces]) -> None:
    digests = []
    for block in _blocks(_pieces(description, arrays)):
        file.write(block)
        digests.append(xxh3_64_digest(block))
    file.write(xxh3_64_digest(b"".join(digests)))


def _blocks(pieces: Iterator[memoryview]) -> Iterator[memoryview]:
    """Only a write that covers a whole huge page lets the system cache it as one, which scoring needs.

    Blocks share one buffer, so each lasts until the next is drawn.
    """
    buffer, filled = np.empty(_BLOCK, np.uint8).data, 0
    for piece in pieces:
        while len(piece):
            part, piece = piece[: _BLOCK - filled], piece[_BLOCK - filled :]
            if len(part) == _BLOCK:
                yield part
                continue
            buffer[filled : filled + len(part)] = part
            filled = (filled + len(part)) % _BLOCK
            if not filled:
                yield buffer
    if filled:
        yield buffer[:filled]


def _pieces(description: Mapping[str, Any], arrays: Mapping[str, Array | Pieces]) -> Iterator[memoryview]:
    places, size = {}, 0
    for name, array in arrays.items():
        places[name] = {"dtype": array.dtype.str, "shape": array.shape, "offset": size}
        size += array.nbytes + -array.nbytes % _ALIGNMENT
    header = json.dumps({"model": description, "arrays": places}).encode()
    header += b" " * (-(_PREAMBLE.size + len(header)) % _ALIGNMENT)
    size += _PREAMBLE.size + len(header) + TRAILER_SIZE
    yield memoryview(_PREAMBLE.pack(MAGIC, VERSION, len(header), size, xxh3_64_intdigest(header)) + header)
    for array in arrays.values():
        for piece in array.pieces if isinstance(array, Pieces) else [array]:
            yield piece.reshape(-1).view(np.uint8).data
        yield memoryview(bytes(-array.nbytes % _ALIGNMENT))


class Container(NamedTuple):
    """A view of a file's bytes. Reading it touches only the header."""

    image: Array
    description: dict[str, Any]
    arrays: dict[str, Array]

    @classmethod
    def read(cls, image: Array) -> "Container":
        """Raises ValueError, or whatever a header of the wrong shape leads to."""
        if len(image) < _PREAMBLE.size:
            raise ValueError("it is cut short")
        magic, version, header_size, size, checksum = _PREAMBLE.unpack_from(image.data)
        if magic != MAGIC:
            raise ValueError("it is not an ngramc model")
        if version > VERSION:
            raise NewerFormatError(version)
        if len(image) != size:
            problem = "cut short" if len(image) < size else "too long"
            raise ValueError(f"it is {problem}, with {len(image):,} bytes where {size:,} were saved")
        body = _PREAMBLE.size + header_size
        header = image[_PREAMBLE.size : body].tobytes()
        if version < 1 or body % _ALIGNMENT or xxh3_64_intdigest(header) != checksum:
            raise ValueError("its header fails the checksum")
        fields = json.loads(header)
        data = image[body:-TRAILER_SIZE]
        return cls(image, fields["model"], {name: _view(data, **at) for name, at in fields["arrays"].items()})

    @property
    def checksum(self) -> bytes:
        return self.image[-TRAILER_SIZE:].tobytes()

    def verify(self, workers: Workers) -> None:
        if checksum_of(self.image, workers) != self.checksum:
            raise ValueError("it fails its checksum")


def checksum_of(image: Array, workers: Workers) -> bytes:
    """What a file's trailer should be."""
    data = image[:-TRAILER_SIZE].data
    digests = workers.run(xxh3_64_digest, [data[at : at + _BLOCK] for at in range(0, len(data), _BLOCK)])
    return xxh3_64_digest(b"".join(digests))


class NewerFormatError(ValueError):
    def __init__(self, version: int) -> None:
        super().__init__(
            f"it has format version {version}, and this ngramc reads up to version {VERSION}; "
            "upgrade ngramc to open this newer file"
        )


def _view(data: Array, dtype: str, shape: list[int], offset: int) -> Array:
    if dtype not in _DTYPES or min(offset, *shape) < 0 or offset % _ALIGNMENT:
        raise ValueError("its header describes an impossible array")
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if offset + size > len(data):
        raise ValueError("an array runs past its end")
    return data[offset : offset + size].view(dtype).reshape(shape)

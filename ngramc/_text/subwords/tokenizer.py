"""`Subwords`. What segments text is imported and built on first use."""

import os
from operator import methodcaller
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from ..._runtime.lazy import cached_property
from ..._runtime.types import FilePath

if TYPE_CHECKING:
    from .segmenting import Segmenter

NORMALISERS = ("ccnet", "datatrove")


class Subwords:
    """A tokenizer that cuts text into the pieces of a SentencePiece model or a Hugging Face tokenizer.json.

    `normalize` first rewrites the text as the perplexity filter of CCNet or of datatrove does.
    """

    def __init__(self, path: FilePath, *, normalize: str | None = None) -> None:
        with open(os.fspath(path), "rb") as file:
            self._hold(file.read(), os.path.basename(os.fsdecode(path)), normalize)
        _ = self._segmenter  # a wrong file is an error now, and not in the middle of a job

    @classmethod
    def _from_bytes(cls, data: bytes, name: str, normalize: str | None) -> "Subwords":
        subwords = cls.__new__(cls)
        subwords._hold(data, name, normalize)
        return subwords

    def _hold(self, data: bytes, name: str, normalize: str | None) -> None:
        if normalize is not None and normalize not in NORMALISERS:
            raise ValueError(f"unknown normaliser {normalize!r}; choose from {', '.join(NORMALISERS)}, or None")
        self._data, self._name, self._normalize = data, name, normalize
        self._digest = xxh3_64_hexdigest(data)

    @property
    def normalize(self) -> str | None:
        return self._normalize

    @cached_property
    def _segmenter(self) -> "Segmenter":
        from .segmenting import Segmenter

        return Segmenter(self._data, self._name, self._normalize)

    def _description(self) -> dict[str, str | None]:
        """What a model's file says of its tokenizer."""
        return {"name": self._name, "normalize": self._normalize, "digest": self._digest}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subwords) and (self._digest, self._normalize) == (other._digest, other._normalize)

    def __hash__(self) -> int:
        return hash((self._digest, self._normalize))

    def __reduce__(self) -> tuple[object, ...]:
        return methodcaller("_from_bytes", self._data, self._name, self._normalize), (type(self),)

    def __repr__(self) -> str:
        return f"Subwords({self._name!r}" + (f", normalize={self._normalize!r})" if self._normalize else ")")

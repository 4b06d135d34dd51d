"""A stand-in for the kenlm module: `import ngramc.kenlm as kenlm`. See docs/migration.md."""

import os
import sys
import warnings
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from xxhash import xxh3_64

from ._formats import loading
from ._formats.mapping import SMALL_FILE
from ._scoring.kenlm_compatibility import FullScoreReturn, KenlmQueries, State
from ._scoring.scorer import Scorer
from ._stores.listing import VocabularyView

__all__ = ["ARPALoadComplain", "Config", "FullScoreReturn", "LanguageModel", "LoadMethod", "Model", "State", "install"]

_IMPORTERS = ("pyctcdecode",)  # packages that import kenlm as they load, and carry on if that fails

_SAMPLES, _SAMPLE_SIZE = 16, 1 << 14


class LoadMethod(IntEnum):
    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass(eq=False)
class Config:
    """KenLM's loading options. None of them affects a score, and only `load_method` is used."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class Model(KenlmQueries):
    """The model in an ARPA file, a KenLM binary or a native file. Markers in text are taken literally.

    `vocab`, which KenLM lacks, lists its words and markers.
    """

    def __init__(self, path: str | bytes | os.PathLike[Any], config: Config | None = None) -> None:
        self.path = os.path.abspath(os.fsencode(path))
        self._load_method, self._sample = (config or Config()).load_method, _sample_of(self.path)
        try:
            contents, origin = loading.load_literally(
                os.fsdecode(self.path), _maps(self._load_method, self.path), "text"
            )
        except ValueError as error:
            raise OSError(str(error)) from error
        scorer = Scorer(contents.store, contents.vocabulary, contents.rules)
        scorer._watch = origin.watch if origin else None
        super().__init__(scorer)
        self.vocab = VocabularyView(contents.vocabulary, scorer._watch)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, Config], tuple[int, int]]:
        return Model, (self.path, Config(self._load_method)), self._sample

    def __setstate__(self, sample: tuple[int, int]) -> None:
        if sample != self._sample:
            name = os.fsdecode(self.path)
            raise OSError(f"this model was pickled as its file, {name}, which now holds another; load that one anew")


def _sample_of(path: bytes) -> tuple[int, int]:
    """A file's size, and a hash of some parts: the same for a copy on another machine, but not for another model."""
    if not os.path.isfile(path):
        return 0, 0
    size, digest = os.path.getsize(path), xxh3_64()
    with open(path, "rb") as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_SIZE)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_SIZE))
    return size, digest.intdigest()


def _maps(load_method: int, path: bytes) -> bool:
    """KenLM maps a binary unless told to read it, and pools of processes rely on that."""
    if load_method == LoadMethod.POPULATE_OR_READ:
        return os.path.getsize(path) > SMALL_FILE
    return load_method in (LoadMethod.LAZY, LoadMethod.POPULATE_OR_LAZY)


class LanguageModel(Model):
    """KenLM's older name for `Model`."""


def install() -> None:
    """Make `import kenlm` give this module, in this process. Call it before importing what uses kenlm."""
    from ._kenlm_metadata import KenlmFinder

    if sys.modules.get("kenlm") is not sys.modules[__name__]:
        early = [name for name in ("kenlm", *_IMPORTERS) if sys.modules.get(name)]
        if early:
            warnings.warn(
                f"install() came after {early[-1]} was imported, and what has already looked for kenlm will not "
                "look again; call install() first",
                stacklevel=2,
            )
    sys.modules["kenlm"] = sys.modules[__name__]
    if not any(isinstance(finder, KenlmFinder) for finder in sys.meta_path):
        sys.meta_path.append(KenlmFinder())

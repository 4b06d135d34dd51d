"""What `ngramc.kenlm.install` shows to importlib.metadata, which is slow to import."""

import os
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path


class _KenlmDistribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return "Name: kenlm\nVersion: 0.3.0+ngramc\n" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / path


class KenlmFinder(metadata.DistributionFinder):
    """Some libraries, such as datatrove, also ask whether a distribution named kenlm is installed."""

    def find_spec(self, *_: object, **__: object) -> None:
        return None

    def find_distributions(
        self, context: metadata.DistributionFinder.Context | None = None
    ) -> Iterator[metadata.Distribution]:
        if context is None or context.name is None or context.name.lower() == "kenlm":
            yield _KenlmDistribution()

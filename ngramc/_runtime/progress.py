"""Progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def tracked(items: Iterable[Item], progress: bool, stage: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a bar that counts them if `progress` is set."""
    if progress:
        from tqdm import tqdm  # slow to import, and most runs show no bar

        items = tqdm(items, stage, total, unit=" blocks")
    yield from items

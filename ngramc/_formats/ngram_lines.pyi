from collections.abc import Callable, Iterable, Iterator

from .._runtime.types import Array, Indices
from .._runtime.workers import Workers
from .._stores.trie import Trie

def stream_lines(
    trie: Trie,
    spellings: list[str],
    choose: Callable[..., tuple[int, Indices, Array | None]],
    tasks: Iterable[tuple[int, ...]],
    workers: Workers,
) -> Iterator[memoryview]: ...

from .._runtime.types import Array, Indices
from .._stores.trie import Trie

def measure_losses(
    trie: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Indices,
    histories: Array,
    joints: Array | None,
    losses: Array,
) -> None: ...
def propagate_losses(
    trie: Trie, depth: int, start: int, stop: int, suffixes: Indices, losses: Array, shorter_losses: Array
) -> None: ...
def drop_below(trie: Trie, depth: int, start: int, stop: int, losses: Array, least: float) -> None: ...

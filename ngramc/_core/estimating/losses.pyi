from ..._types import Array, Words
from ..stores.trie import Trie

def measure_losses(
    trie: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Words,
    histories: Array,
    chained: Array | None,
    losses: Array,
) -> None: ...
def protect_shorter(
    trie: Trie, depth: int, start: int, stop: int, suffixes: Words, losses: Array, shorter_losses: Array
) -> None: ...
def drop_below(trie: Trie, depth: int, start: int, stop: int, losses: Array, least: float) -> None: ...

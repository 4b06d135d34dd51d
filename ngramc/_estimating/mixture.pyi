from .._runtime.types import Floats, Indices
from .._stores.trie import Trie

def add_component(
    mixed: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Indices,
    part: Trie,
    translation: Indices,
    log_weights: Floats,
    is_first: bool,
    shorter_matches: Indices,
    part_matches: Indices | None,
) -> None: ...

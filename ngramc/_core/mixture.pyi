from .._types import Array, Words
from .trie import Trie

def add_part(
    mixed: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Words,
    part: Trie,
    translation: Words,
    predicted: Array,
    log_weight: float,
    is_first: bool,
    shorter_findings: Words,
    findings: Words | None,
) -> None: ...

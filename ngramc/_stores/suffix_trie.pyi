from collections.abc import Sequence
from typing import Any

from .._runtime.types import Indices
from .store import Store

class SuffixTrie(Store):
    def __init__(self, levels: Sequence[Any], numbers: Indices) -> None: ...

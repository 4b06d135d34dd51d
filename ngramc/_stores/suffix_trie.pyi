from collections.abc import Sequence
from typing import Any

from typing_extensions import disjoint_base

from .._runtime.types import Indices
from .store import Store

@disjoint_base
class SuffixTrie(Store):
    def __init__(self, levels: Sequence[Any], numbers: Indices) -> None: ...

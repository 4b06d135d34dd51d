from collections.abc import Sequence
from typing import final

from ..._types import Array
from .store import Store

@final
class Probing(Store):
    def __init__(self, unigrams: Array, tables: Sequence[Array]) -> None: ...

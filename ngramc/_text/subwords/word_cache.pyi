from collections.abc import Callable
from typing import final

from .margins import Margins

@final
class WordCache:
    def __new__(cls, margins: Margins | None) -> WordCache: ...
    def is_full(self) -> bool: ...
    def segment(self, texts: list[bytes], library: Callable[[list[bytes]], list[bytes]]) -> list[bytes]: ...

from typing import final

from .libraries import Library
from .margins import Margins

JOINED: int
CUT: int
IRREGULAR: int

@final
class WordCache:
    def __new__(cls, margins: Margins | None, cuts: bytes | None) -> WordCache: ...
    def is_full(self) -> bool: ...
    def segment(self, texts: list[bytes], library: Library) -> list[bytes]: ...

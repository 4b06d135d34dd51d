import mmap
import sys
from typing import Protocol, final, type_check_only

from typing_extensions import Self

@type_check_only
class _File(Protocol):
    descriptor: int
    def is_unchanged(self) -> bool: ...

@final
class Watch:
    def __new__(cls, mapping: mmap.mmap, stamp_offset: int, file: _File, complaint: str) -> Self: ...
    if sys.version_info >= (3, 12):
        def __buffer__(self, flags: int, /) -> memoryview: ...

    def check(self) -> None: ...
    def check_soon(self) -> None: ...

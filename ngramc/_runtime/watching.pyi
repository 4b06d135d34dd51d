import mmap
from collections.abc import Callable
from typing import final

from typing_extensions import Self

@final
class Watch:
    def __new__(
        cls, mapping: mmap.mmap, stamp_offset: int, is_unchanged: Callable[[], bool], complaint: str
    ) -> Self: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def check(self) -> None: ...
    def check_soon(self) -> None: ...

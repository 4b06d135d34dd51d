from collections.abc import Callable

from typing_extensions import disjoint_base

from .types import Array

ORDER_LIMIT: int

@disjoint_base
class Scratch:
    def __new__(cls, allocate: Callable[..., Array] = ...) -> Scratch: ...

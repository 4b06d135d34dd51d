from collections.abc import Callable

from .._types import Array

ORDER_LIMIT: int

class Scratch:
    def __init__(self, allocate: Callable[..., Array] = ...) -> None: ...

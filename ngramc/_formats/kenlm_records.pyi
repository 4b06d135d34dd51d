from collections.abc import Sequence

from .._runtime.types import Array

def pack_fields(fields: Sequence[tuple[Array, int]]) -> Array: ...

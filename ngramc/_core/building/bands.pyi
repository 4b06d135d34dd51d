from collections.abc import Sequence

from ..._types import Array, Words

BANDS: int

def band_sizes(table: Words, numbers: Array) -> list[int]: ...
def deal_rows(table: Words, numbers: Array, rooms: Sequence[Words]) -> None: ...

from collections.abc import Iterable
from functools import cache
from typing import final

@final
class Normaliser:
    def __new__(cls, name: str | None) -> Normaliser: ...
    def apply(self, sentences: Iterable[str]) -> list[bytes]: ...

@cache
def normaliser_for(name: str | None) -> Normaliser: ...

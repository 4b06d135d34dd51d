from typing import final

@final
class TopDownIndex:
    @property
    def cost(self) -> int: ...
    @property
    def nbytes(self) -> int: ...

@final
class Chooser:
    def __new__(cls, index: TopDownIndex) -> Chooser: ...

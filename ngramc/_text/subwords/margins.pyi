from typing import final

@final
class Margins:
    def __new__(cls, pieces: list[tuple[bytes, float]]) -> Margins: ...

from typing import final

@final
class Margins:
    def __new__(cls, pieces: list[bytes], scores: list[float]) -> Margins: ...

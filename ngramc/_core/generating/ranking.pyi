from typing import final

from .tiers import Runs

@final
class Ranker:
    def __new__(cls, runs: Runs) -> Ranker: ...

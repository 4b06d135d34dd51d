from typing import final

from .lexicon import Lexicon
from .store import Store

@final
class Runs:
    def __new__(cls, store: Store, lexicon: Lexicon) -> Runs: ...

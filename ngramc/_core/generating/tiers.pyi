from typing import final

from ..stores.store import Store
from ..text.lexicon import Lexicon

@final
class Runs:
    def __new__(cls, store: Store, lexicon: Lexicon) -> Runs: ...

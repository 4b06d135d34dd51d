from typing import final

from .._stores.store import Store
from .._text.vocabulary import Vocabulary

@final
class Successors:
    def __new__(cls, store: Store, vocabulary: Vocabulary) -> Successors: ...

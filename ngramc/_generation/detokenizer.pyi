from collections.abc import Callable
from typing import final

from .._text.vocabulary import Vocabulary

@final
class Detokenizer:
    def __new__(
        cls, vocabulary: Vocabulary, separator: str, respace: Callable[[str], str] | None = None
    ) -> Detokenizer: ...

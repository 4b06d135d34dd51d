"""The methods of `Model` that say what comes next."""

from ._contents import Contents
from ._core.scorer import Scorer


class Generating(Scorer):
    __slots__ = ("_contents",)

    def __init__(self, contents: Contents) -> None:
        super().__init__(contents.store, contents.lexicon, contents.rules)
        self._contents = contents

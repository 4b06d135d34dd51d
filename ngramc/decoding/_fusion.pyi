from collections.abc import Sequence
from typing import final

from .._runtime.types import Array
from .._scoring.scorer import Scorer
from ._labels import Label
from ._units import Units

@final
class Alphabet:
    def __new__(cls, scorer: Scorer, labels: Sequence[Label], units: Units) -> Alphabet: ...

def unigram_logprobs(scorer: Scorer) -> Array: ...

@final
class Fusion: ...

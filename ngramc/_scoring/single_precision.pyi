from .._runtime.types import Array
from .._text.block import Block
from .scorer import Scorer

def block_float32_totals(scorer: Scorer, block: Block, framing: int) -> tuple[Array, Array]: ...

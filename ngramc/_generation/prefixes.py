"""The words that a typed prefix allows."""

from typing import TYPE_CHECKING

from .._text.block import TextRules
from .._text.characters import WHOLE_TOKEN_RULES, normalise

if TYPE_CHECKING:
    from .detokenizer import Detokenizer


def words_starting_with(prefix: str, rules: TextRules, detokenizer: "Detokenizer") -> tuple[int, int, bool]:
    """The first such word, how many there are, and whether </s> is one too."""
    normal = normalise(prefix, WHOLE_TOKEN_RULES[rules.name], rules.lowercase)
    first, count = detokenizer.starting_with(normal)
    # Lowered, a last sigma takes the form for the end of a word, but this word may go on.
    if prefix.endswith("Σ") and normal.endswith("ς"):
        count += detokenizer.starting_with(normal[:-1] + "σ")[1]  # these words come next
    return first, count, "</s>".startswith(normal)

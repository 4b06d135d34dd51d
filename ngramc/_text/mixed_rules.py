"""The rules for text of a mixture of models."""

import unicodedata
from collections.abc import Sequence

from .._runtime.errors import Message, Option, Wording
from .block import TextRules
from .vocabulary import Vocabulary


def common_rules(models: Sequence[tuple[TextRules, Vocabulary]]) -> TextRules:
    """How a mixture of models splits text, so that it finds the words of all."""
    first, vocabulary = models[0]
    if vocabulary.holds_ids:
        return first
    tokenizers = {rules.exact for rules, _ in models}
    if tokenizers == {"words", "words-1"}:
        cause = 'some of the models were saved with the first revision of "words", which splits text differently'
        raise ValueError(
            Message(cause, "; train those again, or train the others with ", Option("tokenizer", "words-1"))
        )
    if len(tokenizers) > 1 and tokenizers != {"ascii", "whitespace"}:
        cause = f"the models split text differently, by the tokenizers {sorted(tokenizers, key=str)}"
        remedy = Message("train them with the same one, or pass ", Option("tokenizer="), Wording(" to Model.load"))
        raise ValueError(Message(cause, "; ", remedy, " for an imported model"))
    if len({rules.lowercase for rules, _ in models}) > 1:
        raise ValueError("only some of the models lowercase their text; train them with the same lowercase=")
    if len(tokenizers) == 1:
        return first
    needs_ascii = any(_needs_ascii(vocabulary) for rules, vocabulary in models if rules.tokenizer == "ascii")
    return TextRules("ascii" if needs_ascii else "whitespace", first.lowercase)


def _needs_ascii(vocabulary: Vocabulary) -> bool:
    """Whether the "whitespace" tokenizer would split or respell some word, and so never find it."""
    tokens = vocabulary.tokens(0, vocabulary.size)
    return unicodedata.normalize("NFC", " ".join(map(str, tokens))).split() != tokens

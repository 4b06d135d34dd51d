"""How a file records the way that its model splits text. See docs/file-format.md."""

from typing import Any

import numpy as np

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import Array
from .._text.block import TextRules
from .._text.subwords.tokenizer import Subwords

# Version 1 files say "words" for what is now "words-1".
_STORED_NAMES = {"words": "words-2", "words-1": "words"}


def stored_name(rules: TextRules) -> str:
    return _STORED_NAMES.get(str(rules.exact), rules.name)


def tokenizer_named(stored: str) -> str:
    return next((tokenizer for tokenizer, name in _STORED_NAMES.items() if name == stored), stored)


def description(rules: TextRules) -> dict[str, Any]:
    if isinstance(rules.tokenizer, Subwords):
        return {"tokenizer": "subwords", "subwords": rules.tokenizer._description(), "lowercase": rules.lowercase}
    return {"tokenizer": stored_name(rules), "lowercase": rules.lowercase}


def arrays(rules: TextRules) -> dict[str, Array]:
    return {"subwords": np.frombuffer(rules.tokenizer._data, np.uint8)} if isinstance(rules.tokenizer, Subwords) else {}


def read(description: dict[str, Any], arrays: dict[str, Array]) -> TextRules:
    tokenizer: str | Subwords = tokenizer_named(description["tokenizer"])
    if tokenizer == "subwords":
        stored = description["subwords"]
        tokenizer = Subwords._from_bytes(arrays["subwords"].tobytes(), str(stored["name"]), stored["normalize"])
    return TextRules(tokenizer, description["lowercase"])


def for_arpa_of_subwords(stored: dict[str, Any], given: str | Subwords | None, name: str) -> str | Subwords:
    """ARPA only names its subwords, so the caller gives them, or says that the text is pieces already."""
    if isinstance(given, str):
        return given
    file, normalize = stored.get("name"), stored.get("normalize")
    if given is not None and (given._digest, given.normalize) == (stored.get("digest"), normalize):
        return given
    right = Wording(
        f"tokenizer=Subwords({file!r}" + (f", normalize={normalize!r})" if normalize else ")"),
        f"--tokenizer {file}" + (f" --normalize {normalize}" if normalize else ""),
    )
    cause = "which ARPA cannot hold" if given is None else "not on those given"
    split = Message(", or ", Option("tokenizer", "ascii"), " for text that is in pieces already")
    raise ValueError(Message(f"{name} was trained on subwords, {cause}; pass ", right, split))

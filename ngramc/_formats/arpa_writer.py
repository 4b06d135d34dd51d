"""Write a model as ARPA."""

import json
import re
from typing import BinaryIO

import numpy as np

from .._runtime.errors import SMOOTH_AGAIN, Message, Option
from .._runtime.types import Indices
from .._runtime.workers import Workers
from .._stores.contents import Contents
from .._stores.store import Fallback
from .._stores.trie import NO_SLOT
from .._text.id_vocabularies import IdVocabulary
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import UPPER_UNK
from ..smoothing import MLE, Smoothing
from .ngram_lines import stream_lines
from .stored_rules import stored_name

HEADER_PREFIX = "# ngramc "

# To lmplz these are ordinary text. Each is counted as a stand-in, which starts with ESC; so ESC itself needs one.
LMPLZ_STAND_INS = {"\x1b": "\x1be", "\v": "\x1bv", "\f": "\x1bf", UPPER_UNK: "\x1bu"}

_BOS_LOGPROB = re.compile(rb"^-99(?=\t<s>[\t\n])", re.MULTILINE)
_TASK_NODES = 1 << 15
# What would split a token or end it early; and <UNK>, which older models may hold as an ordinary word.
_UNSAFE = re.compile(r"[\0\t-\r ]|^<(?=UNK>\Z)")
# A percent sign is escaped only where it would read as an escape, so other tools still know "%".
_CODES = "0[09A-D]|2[05]|3C"
_ESCAPED = re.compile(rf"%(?={_CODES})|{_UNSAFE.pattern}")
_ESCAPE = re.compile(f"%({_CODES})")


def unescaped(spelling: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), spelling)


def require_expressible(contents: Contents, purpose: str) -> None:
    """Refuse a model that is not an ordinary backoff model."""
    if contents.store.fallback != Fallback.BACKOFF or isinstance(contents.smoothing, MLE):
        raise inexpressible(contents.smoothing, purpose)


def inexpressible(smoothing: Smoothing | None, purpose: str) -> ValueError:
    name = smoothing.name if smoothing else "this estimator"
    cause = f"{purpose} needs a backoff model, and ARPA cannot express {name} exactly"
    return ValueError(Message(cause, "; keep it in the native format, or use ", SMOOTH_AGAIN, " first"))


def write(file: BinaryIO, contents: Contents, unk: str | None = None, as_lmplz: bool = False) -> None:
    """With `as_lmplz`, <s> has the log probability 0, and the stand-ins are written as the text that they replaced."""
    require_expressible(contents, "an ARPA file")
    trie = contents.trie()
    settings, spellings = _spellings(contents, unk, as_lmplz)
    tasks = [(depth, start) for depth in range(trie.order) for start in range(0, trie.size(depth) + 1, _TASK_NODES)]

    def choose(depth: int, start: int) -> tuple[int, Indices, None]:
        return depth, contents.nodes(depth, start, start + _TASK_NODES), None

    def count(task: tuple[int, int]) -> int:
        depth, start = task
        if depth == 0:
            return len(contents.nodes(depth, start, start + _TASK_NODES))
        return int(np.count_nonzero(trie.words(depth)[start : start + _TASK_NODES] != NO_SLOT))

    with Workers(None if len(tasks) > trie.order else 1) as workers:
        sizes = np.bincount([depth for depth, _ in tasks], workers.run(count, tasks))
        header = [HEADER_PREFIX + json.dumps(settings)] if settings else []
        header += ["\\data\\", *(f"ngram {n}={int(size)}" for n, size in enumerate(sizes, 1))]
        file.write("".join(line + "\n" for line in header).encode())
        for (depth, start), lines in zip(tasks, stream_lines(trie, spellings, choose, tasks, workers), strict=True):
            if start == 0:
                file.write(b"\n\\%d-grams:\n" % (depth + 1))
            file.write(_BOS_LOGPROB.sub(b"0", lines) if as_lmplz and depth == 0 else lines)
    file.write(b"\n\\end\\\n")


def _spellings(contents: Contents, unk: str | None, as_lmplz: bool) -> tuple[dict[str, object], list[str]]:
    """What a reader must be told, beyond plain ARPA, and each token as it is written."""
    vocabulary, rules = contents.vocabulary, contents.rules
    spellings = list(map(str, vocabulary.tokens(0, vocabulary.size)))
    settings: dict[str, object] = {}
    if isinstance(vocabulary, IdVocabulary):
        settings["ids"] = True
        if not vocabulary.known[-1:].all():  # ids that the model lacks are not listed
            settings["id_count"] = len(vocabulary.known)
    if isinstance(rules.tokenizer, Subwords):
        settings |= {"subwords": rules.tokenizer._description(), "lowercase": rules.lowercase}
    elif rules.tokenizer not in ("whitespace", "ascii") or rules.lowercase:
        settings |= {"tokenizer": stored_name(rules), "lowercase": rules.lowercase}
    elif rules.tokenizer == "whitespace" and not vocabulary.holds_ids:
        settings["tokenizer"] = rules.tokenizer
    if as_lmplz:
        for text, stand_in in reversed(LMPLZ_STAND_INS.items()):
            spellings = [each.replace(stand_in, text) for each in spellings]
    elif UPPER_UNK in spellings or _UNSAFE.search("|".join(spellings)):
        settings["escaped"] = True
        spellings = [_ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", each) for each in spellings]
    unk = vocabulary.unk_spelling if unk is None else unk
    if not isinstance(unk, str) or not re.fullmatch(r"[^\0\t-\r ]+", unk):
        raise ValueError(Message(Option("unk"), f' is one word, such as "<UNK>", not {unk!r}'))
    if unk != "<unk>" and unk in spellings:
        raise ValueError(
            Message(f"the model has a word {unk!r}, so it cannot be the unknown word; pass another ", Option("unk="))
        )
    spellings[vocabulary.unk] = unk
    if unk not in ("<unk>", UPPER_UNK):
        settings["unk"] = unk
    return settings, spellings

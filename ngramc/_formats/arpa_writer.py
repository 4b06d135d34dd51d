"""Write a model as ARPA."""

import json
import re
from collections import deque
from typing import BinaryIO

import numpy as np

from .._runtime.errors import SMOOTH_AGAIN, Message
from .._runtime.types import Indices
from .._runtime.workers import Workers
from .._stores.contents import Contents
from .._stores.store import Fallback
from .._stores.trie import NO_SLOT
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import join_spellings
from ..smoothing import MLE
from .arpa_entries import LineWriter

HEADER_PREFIX = "# ngramc "

_TASK_NODES = 1 << 15
# What would split a token, end it early, or be read as <unk> by other tools.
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
        name = contents.smoothing.name if contents.smoothing else "this estimator"
        cause = f"{purpose} needs a backoff model, and ARPA cannot express {name} exactly"
        raise ValueError(Message(cause, "; keep it in the native format, or use ", SMOOTH_AGAIN, " first"))


def write(file: BinaryIO, contents: Contents) -> None:
    require_expressible(contents, "an ARPA file")
    trie = contents.trie()
    settings, spellings = _spellings(contents)
    text, offsets = join_spellings(spelling.encode("utf-8", "surrogateescape") for spelling in spellings)
    tasks = [(depth, start) for depth in range(trie.order) for start in range(0, trie.size(depth) + 1, _TASK_NODES)]
    idle: deque[LineWriter] = deque()

    def nodes_of(depth: int, start: int) -> Indices:
        return contents.nodes(depth, start, start + _TASK_NODES)

    def count(task: tuple[int, int]) -> int:
        depth, start = task
        if depth == 0:
            return len(nodes_of(depth, start))
        return int(np.count_nonzero(trie.words(depth)[start : start + _TASK_NODES] != NO_SLOT))

    def format_lines(task: tuple[int, int]) -> tuple[LineWriter, memoryview]:
        try:
            writer = idle.pop()
        except IndexError:
            writer = LineWriter(trie, text, offsets)
        return writer, writer.format(task[0], nodes_of(*task))

    with Workers(None if len(tasks) > trie.order else 1) as workers:
        sizes = np.bincount([depth for depth, _ in tasks], workers.run(count, tasks))
        header = [HEADER_PREFIX + json.dumps(settings)] if settings else []
        header += ["\\data\\", *(f"ngram {n}={int(size)}" for n, size in enumerate(sizes, 1))]
        file.write("".join(line + "\n" for line in header).encode())
        for (depth, start), (writer, lines) in zip(tasks, workers.stream(format_lines, tasks), strict=True):
            if start == 0:
                file.write(b"\n\\%d-grams:\n" % (depth + 1))
            file.write(lines)
            idle.append(writer)
    file.write(b"\n\\end\\\n")


def _spellings(contents: Contents) -> tuple[dict[str, object], list[str]]:
    """What a reader must be told, beyond plain ARPA, and each token as it is written."""
    vocabulary, rules = contents.vocabulary, contents.rules
    spellings = list(map(str, vocabulary.tokens(0, vocabulary.size)))
    settings: dict[str, object] = {}
    if vocabulary.holds_ids:
        settings["ids"] = True
    if isinstance(rules.tokenizer, Subwords):
        settings |= {"subwords": rules.tokenizer._description(), "lowercase": rules.lowercase}
    elif rules.tokenizer not in ("whitespace", "ascii") or rules.lowercase:
        settings |= {"tokenizer": rules.tokenizer, "lowercase": rules.lowercase}
    if "<UNK>" in spellings or _UNSAFE.search("|".join(spellings)):
        settings["escaped"] = True
        spellings = [_ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", each) for each in spellings]
    return settings, spellings
